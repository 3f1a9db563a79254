// What a role without a grant is shown of a value. docs/viewers.md has a table of it.
#pragma once

#include "rules/rule.hpp"

namespace opr {

// It is made only from what the rule keeps, with no chance in it. Empty if the rule's mask cannot hold.
std::optional<Bytes> shown_value(Type type, ColumnRule &rule, View secret);

} // namespace opr
