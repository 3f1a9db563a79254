// Counts the candidates of a short text within one alphabet, where the path ties its bytes together.
//
// `hash == 1516327`, with hash = 31 * hash + byte, leaves a text of four bytes hundreds of candidates, and
// pins none of the bytes. But only "1987" is all digits, and a reader who expects a PIN needs no more.
#pragma once

#include "worker/finder.hpp"

namespace opr {

// The reason to withhold, if digits, small letters or capitals spell a candidate, but too few of them.
std::optional<Verdict> check_alphabets(Finder &finder, size_t argument, const Assignment &witness);

} // namespace opr
