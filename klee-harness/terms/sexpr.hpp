// The syntax of SMT-LIB: atoms and lists.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opr {

struct Sexpr {
    std::string_view atom; // Empty for a list. It points into the script.
    std::vector<Sexpr> items;

    bool is_list() const { return atom.empty(); }
    // Throws BadInput if there is no such item.
    const Sexpr &operator[](size_t at) const;
    // The first item's atom, if there is one.
    std::string_view head() const { return items.empty() ? std::string_view() : items[0].atom; }
};

// Throws BadInput if the parentheses do not match or nest more than 10,000 deep.
std::vector<Sexpr> parse_sexprs(std::string_view script);

[[noreturn]] void reject_smtlib(const std::string &what);

} // namespace opr
