// Judges a number, date or timestamp that has no declared domain among its plausible values.
//
// A reader who knows a path guesses the most everyday value that takes it: the one nearest to zero, or to
// the year 2000. So the candidates that count are those up to about twice as far out as that one, and in any
// case those up to 100, or from 1950 to 2049.
//
//   path                       candidates                 plausible ones
//   the low 16 bits are 39     39, 65575, 131111 ...      39 alone: withheld
//   ends in the digits 8072    8072, 18072, 28072 ...     8072 alone: withheld
//   x > 2,000,000,000          2,000,000,001 and up       all of them: released
#pragma once

#include "worker/finder.hpp"

namespace opr {

// The reason to withhold, if there is one. The witnesses have passed the check among all values.
std::optional<Verdict> check_plausible(Finder &finder, size_t argument,
                                       std::span<const Assignment> witnesses);

} // namespace opr
