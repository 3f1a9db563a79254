// Counts as pinned the letters that every candidate of a text has, wherever they stand and in either case.
//
// `strstr(text, "diabetes")` on a text of 11 bytes pins no position:
//
//   nmndiabetes    diabetesqzk    xdiabetesow
//
// But each candidate has one d, i, a, b, t and s, and two of e. So 8 of the 11 bytes are pinned.
//
// The text is also read as a word, and as digits. A loop on `byte & 31` leaves each byte eight values, but
// only one letter, so it pins the byte.
#pragma once

#include "worker/finder.hpp"

namespace opr {

// The reason to withhold, if such letters are more than `max_pinned` allows.
std::optional<Verdict> check_common_letters(Finder &finder, size_t argument,
                                            std::span<const Assignment> witnesses);

} // namespace opr
