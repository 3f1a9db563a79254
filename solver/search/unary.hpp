// Conditions on one variable, turned into the set of its values that satisfy them, and back.
#pragma once

#include "rules/domain.hpp"
#include "search/ranks.hpp"

namespace opr {

// Exact for any condition whose only variable is one byte.
const ByteSet &bytes_satisfying(const Terms &terms, Term condition);
// Exact for comparisons with constants and their combinations; empty for anything else.
std::optional<Ranks> ranks_satisfying(const Terms &terms, Type type, Term condition);

Term is_among(Terms &terms, Term variable, const ByteSet &set);
Term is_among(Terms &terms, Type type, Term variable, const Ranks &set);

} // namespace opr
