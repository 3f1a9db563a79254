// Sets of numbers, as runs of ranks (see rank_of).
#pragma once

#include <vector>

#include "common/value.hpp"
#include "search/random.hpp"
#include "terms/terms.hpp"

namespace opr {

class Ranks {
public:
    struct Run {
        Wide low, high;
    };

    Ranks() = default;
    // Empty if low > high.
    Ranks(Wide low, Wide high) { append(low, high); }
    static Ranks of(std::span<const Wide> sorted);
    static Ranks all(Type type) { return {lowest_rank(type), highest_rank(type)}; }
    // Without infinities and NaN. A date's and a timestamp's limits are PostgreSQL's infinities.
    static Ranks finite(Type type);

    bool empty() const { return runs_.empty(); }
    Wide lowest() const { return runs_.front().low; }
    Wide highest() const { return runs_.back().high; }
    std::span<const Run> runs() const { return runs_; }
    Bits size() const;
    bool has(Wide rank) const;
    // The member with `index` smaller ones.
    Wide nth(Bits index) const;
    Wide any(Random &random) const { return nth(random.up_to(size() - 1)); }

    Ranks operator&(const Ranks &other) const;
    Ranks operator|(const Ranks &other) const;
    Ranks operator-(const Ranks &other) const;

private:
    // Runs must come in the order of their low ends.
    void append(Wide low, Wide high);

    std::vector<Run> runs_;
};

// A variable is a whole number, or one byte of a text, which has the type OPR_UINT1.
inline unsigned width_of(Type type) {
    return is_decimal(type) ? 128 : 8 * static_cast<unsigned>(encoded_size(type));
}
Bits bits_of(Type type, Wide rank);
Wide rank_from_bits(Type type, Bits bits);

} // namespace opr
