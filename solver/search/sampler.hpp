// The seeded search: draws assignments that satisfy a problem's left-over constraints.
//
// Cells get their values one after another, each from its own set, and a constraint is evaluated as soon as
// its last cell has one. When no value of a cell will do, the search goes back to an earlier cell of the
// failing constraint and changes that; the cells in between keep their values if they can.
//
// Take three numbers, with the constraints `a < b` and `c < a`:
//
//   a = 40          no constraint can be evaluated yet
//   b = 17          `a < b` fails, so b is drawn again
//   b = 512         `a < b` holds
//   c = 93, 61 ...  if every guess fails `c < a`, the search retreats to a and changes it
//   a = 300         b keeps 512, which still holds, and c is drawn again
//
// A cell's "place" is its position in the order in which cells get their values.
#pragma once

#include "search/numbers.hpp"
#include "search/problem.hpp"
#include "search/readable.hpp"

namespace opr {

enum class Style {
    Plain,    // Letters and digits; everyday numbers.
    Readable, // Those first, then any readable text and any number.
    Wild,     // Anything.
};

class Sampler {
public:
    Sampler(const Problem &problem, Random &random);

    // Set if a constraint fails on cells that have only one value: its site.
    std::optional<uint32_t> conflict() const { return conflict_; }

    // Changes as little as it can. Values that are unset or outside their cell's set are drawn anew, and the
    // `frozen` cells (in order) are never changed. False if it gives up, with the assignment unspecified.
    bool repair(Style style, Assignment &assignment, std::span<const uint32_t> frozen = {});

    // Some value of the cell, whatever the constraints say. Numbers may be related to those in `others`.
    Wide any_value(uint32_t cell, Style style, const Assignment &others);

    static constexpr Wide kUnset = static_cast<Wide>(Bits{1} << 127);

private:
    // One term to evaluate.
    struct Step {
        Term term;
        bool required; // Whether it is a whole constraint, and so must be true.
        bool is_variable;
    };

    void plan_places();
    void plan_steps();
    void gather_constants(std::span<const Term> reached);
    bool is_free(uint32_t place) const { return first_step_[place] == first_step_[place + 1]; }
    // Gives the place this value, and evaluates the constraints whose last cell it is.
    bool holds(uint32_t place, Wide value);
    // Draws values for the place until one holds. A byte is never given the value `except`.
    bool settle(uint32_t place, Style style, Assignment &assignment, Wide except);
    bool settle_number(uint32_t place, Style style, Assignment &assignment);
    bool settle_byte(uint32_t place, Style style, Wide &value, Wide except);
    // Whether to retreat from the place at once, now that one of its values has failed.
    bool is_hopeless(uint32_t place) const;
    // Does repair()'s work from the place `first` on, for as long as the cells are bytes at which no
    // constraint ends and that are easy to settle. Those are most of a text. Returns the place at which it
    // stopped.
    uint32_t pass_free_bytes(uint32_t first, Style style, Assignment &assignment,
                             std::span<const uint32_t> frozen);
    std::optional<uint32_t> earlier_place(uint32_t place);

    const Problem &problem_;
    const Terms &terms_;
    Random &random_;
    std::vector<uint32_t> order_, place_of_; // The cells, those with one value first; and the reverse.
    std::vector<uint32_t> numbers_;          // The cells that are numbers.
    uint32_t fixed_ = 0;                     // How many have one value.
    std::vector<Wide> fixed_values_;         // Those values, by place.
    // For each place, the plainest values of its cell, if that is a byte with a choice.
    std::vector<std::optional<ByteDraws>> plainest_;
    std::vector<Step> steps_;          // Grouped by the place at which they can be evaluated.
    std::vector<uint32_t> first_step_; // For each place, where its steps begin.

    // These have an entry for each term, and count only the places whose cells have a choice of values.
    std::vector<uint32_t> earliest_; // The first place that the term depends on.
    std::vector<uint8_t> breadth_;   // Roughly how many places it depends on.
    std::vector<Bits> values_;       // Its value when it was last evaluated.

    std::vector<Number> near_; // Wild guesses start from these: the constants, then the other numbers.
    size_t constants_ = 0;     // How many of near_ come from the constraints.
    Term failed_ = 0;          // The constraint that failed last.
    uint64_t work_ = 0, retreated_ = 0; // The steps and the retreats of the current repair().
    std::optional<uint32_t> conflict_;
};

} // namespace opr
