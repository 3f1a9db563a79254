// Counts the candidates of an argument among the values that its column's list declares.
//
// Soundex leaves `Kowalczyk` 2^42 texts, but of a list of surnames perhaps only itself. So each listed value
// of the secret's length is run, until enough have taken the path. The other arguments may follow it, and
// those that have a list must stay on theirs.
//
// A short list may have too few values of that length, and a path could then spell one out without narrowing
// them. So all of them must take the path, and the list's other values, cut or repeated to that length, must
// make up the number.
#pragma once

#include "worker/finder.hpp"

namespace opr {

struct ListedCount {
    size_t of_size = 0;    // The list's values with the secret's length or scale.
    size_t known = 0;      // Those of them that agree with what the rule keeps.
    size_t candidates = 0; // Those of them that were run and took the path.
    bool is_exact = false; // Whether no other does.
};

// The count, or the reason to withhold.
std::variant<ListedCount, Verdict> check_listed(Finder &finder, size_t argument,
                                                std::span<const Assignment> witnesses);

} // namespace opr
