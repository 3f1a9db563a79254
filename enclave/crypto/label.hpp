// Labels say where an encrypted value comes from. opreplay_runtime/labels.py is the twin, and has the syntax.
#pragma once

#include <span>
#include <vector>

#include "common/wire.hpp"

namespace opr {

constexpr size_t kLongestLabel = 4096;

inline bool is_computed(View label) { return label.starts_with('='); }
// The columns that a label names, without roles.
std::vector<View> columns_of(View label);
// The label of a value computed from values with these labels.
Bytes computed_label(std::span<const View> sources);

} // namespace opr
