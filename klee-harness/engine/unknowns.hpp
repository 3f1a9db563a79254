// Values that no formula describes, so that a function with no model costs only what depends on it.
//
//     if (zone > 3)               zone > 3     is kept
//         if (sin(angle) > 0.5)   u > 0.5      is left out: u is an unknown, whose origin is that call of sin
//             if (angle < 1)      angle < 1    is kept
//
// An unknown is a variable that stands for no argument. No term that has one ever leaves the engine.
#pragma once

#include <optional>

#include "terms/terms.hpp"

namespace opr {

class Unknowns {
public:
    struct Origin {
        std::string reason; // As in "no model for sin".
        uint32_t site;
        bool operator==(const Origin &) const = default;
    };

    void reset(Terms &terms);
    // Returns the number by which make() takes this origin.
    uint32_t add_origin(Origin origin);
    Term make(unsigned width, uint32_t origin);

    bool any() const { return first_term_.has_value(); }
    // The origin of an unknown that the term depends on, if there is one.
    std::optional<uint32_t> origin_of(Term term) { return any() ? look_up(term) : std::nullopt; }
    const Origin &origin(uint32_t number) const { return origins_[number]; }

    // Notes that the constraints no longer say everything about the path. The first such origin is kept.
    void lose_precision(uint32_t origin) { first_loss_ = first_loss_.value_or(origin); }
    std::optional<uint32_t> first_loss() const { return first_loss_; }
    // Notes that a function may have written to memory that the engine still takes for known.
    void doubt_memory(uint32_t origin) {
        lose_precision(origin);
        is_memory_in_doubt_ = true;
    }
    bool is_memory_in_doubt() const { return is_memory_in_doubt_; }

private:
    std::optional<uint32_t> look_up(Term term);

    Terms *terms_ = nullptr;
    std::vector<Origin> origins_;
    std::optional<Term> first_term_;
    // For the terms from `first_term_` on, as far as they have been looked at.
    std::vector<std::optional<uint32_t>> origins_of_terms_;
    std::optional<uint32_t> first_loss_;
    bool is_memory_in_doubt_ = false;
};

} // namespace opr
