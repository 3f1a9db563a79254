// How hard an input is to read. Shrinking lowers it, and the simplest stand-in comes first.
#pragma once

#include <compare>

#include "hunt/space.hpp"

namespace opr {

struct Complexity {
    // How much of it no person would type: stray bytes, control characters, NaN, huge numbers, far years.
    uint64_t oddness = 0;
    // Roughly how many characters it takes to write.
    uint64_t length = 0;
    // Breaks ties: 1 before 7, and "a" before "Q".
    double rest = 0;

    auto operator<=>(const Complexity &) const = default;
};

// An argument with only one possible value counts for nothing.
Complexity complexity_of(const Spaces &spaces, const Input &input);
// The same as complexity_of(...).oddness > 0, but quicker.
bool is_odd(const Spaces &spaces, const Input &input);

} // namespace opr
