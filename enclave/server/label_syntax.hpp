// A label that the server names goes into the log, whose readers must be able to parse it.
#pragma once

#include <algorithm>

#include "crypto/label.hpp"

namespace opr {

// The syntax is that of opreplay_runtime/labels.py.
inline bool is_label(View label) {
    auto is_column = [](View column) {
        auto is_reserved = [](unsigned char c) { return c < ' ' || c == 0x7F || c == ':' || c == '='; };
        return !column.empty() && std::ranges::none_of(column, is_reserved);
    };
    std::vector<View> columns = columns_of(label);
    if (label.size() > kLongestLabel || !std::ranges::all_of(columns, is_column)) return false;
    if (is_computed(label)) return true;
    size_t colon = label.find(':');
    if (colon == View::npos) return columns.size() == 1;
    View role = label.substr(colon + 1);
    return !role.empty() && role.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == View::npos;
}

} // namespace opr
