// Takes the choices that a path has settled out of its conditions, so that what is left can be read.
//
// After `at = strchr(a, '@')`, the byte `at[0]` is a choice among all bytes of the text:
//
//     n == 0 ? a[0] : n == 1 ? a[1] : ...        where n is strcspn(a, "@")
//
// On a path that requires `n == 7` it is just a[7], and so strlen(at) can be shown as strlen(a + 7).
#pragma once

#include "terms/terms.hpp"

namespace opr {

struct Settled {
    // One for each of the given conditions. Together they require the same.
    std::vector<Term> conditions;
    // For each term that has a simpler equal on this path, that equal.
    std::unordered_map<Term, Term> simpler;
};

Settled without_settled_choices(Terms &terms, std::span<const Term> conditions);

} // namespace opr
