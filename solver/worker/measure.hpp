// How much a released call gives away about one argument.
#pragma once

#include "worker/release.hpp"

namespace opr {

struct Measure {
    Figure figure;
    // What `max_bits` is held against: the figure itself, or for an estimate a limit that is too low with a
    // probability of less than one in a million.
    double most_bits = 0;
};

// After the check has passed.
Measure measure_argument(ReleaseCheck &check, size_t argument);

} // namespace opr
