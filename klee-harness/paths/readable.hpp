// Terms as a C programmer would write them.
#pragma once

#include "common/value.hpp"
#include "terms/terms.hpp"

namespace opr {

struct PathVariable {
    std::string name; // As in `a` or `a[3]`.
    Type type;        // Of its argument.
    uint32_t argument, index;
    Term term;
};

class Lengths;

// PathVariable n is variables[n]. A long term is cut short with "...".
std::string readable(const Terms &terms, Term term, std::span<const PathVariable> variables,
                     const Lengths &lengths);

} // namespace opr
