// Finds the terms that the models of strlen and its kin make, so that they can be shown by name.
//
//     (a[0] != 0) + (a[0] != 0 && a[1] != 0) + ...        strlen(a)
//     (a[2] == ' ') + (a[2] == ' ' && a[3] == ' ') + ...  strspn(a + 2, " ")
//     a[0] == 0 || a[1] == 0 || a[2] == 0                 strlen(a) < 3
#pragma once

#include <bitset>
#include <optional>

#include "paths/readable.hpp"

namespace opr {

class Lengths {
public:
    Lengths(const Terms &terms, std::span<const PathVariable> variables);

    // On this path the two are equal, so the first is shown by the name of the second.
    void name_like(Term term, Term equal);

    // Empty unless the term counts bytes from some place in a text.
    std::string name_of(Term term) const;
    // Empty unless the condition says that several neighbouring bytes are all of one kind.
    std::string as_comparison(Term condition, bool negated) const;

private:
    // The variables `first` to `last`, which are neighbours in one text, and the bytes that each may be.
    struct Stretch {
        size_t first, last;
        std::bitset<256> bytes;
    };

    void find_condition(Term term);
    void find_count(Term term);
    const Stretch *as_flag(Term term) const;
    std::optional<Bits> choice_for(Term term, Stretch &stretch, size_t count) const;
    std::bitset<256> bytes_that_satisfy(Term condition, Term variable);
    std::string call_for(const Stretch &stretch) const;

    const Terms &terms_;
    std::span<const PathVariable> variables_;
    // For each term, the number of its only variable, or a sign that it has none or several.
    std::vector<size_t> only_variable_;
    // Conditions that hold if all of a stretch is of its bytes; and numbers that count how much of its start
    // is.
    std::unordered_map<Term, Stretch> conditions_, counts_;
    std::unordered_map<uint64_t, std::bitset<256>> by_shape_;
    std::vector<Bits> values_;
};

} // namespace opr
