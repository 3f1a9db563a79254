// What the wrappers of `build --export` call, to turn an operator's texts into C++'s and back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "operator.h"

inline std::string_view op_export_view(op_text text) {
    return {reinterpret_cast<const char *>(text.data), text.len};
}

inline op_status op_export_give(std::string_view text, op_text_buf *result) {
    if (text.size() > result->cap) return OP_RESULT_TOO_LONG;
    result->len = static_cast<uint32_t>(text.copy(reinterpret_cast<char *>(result->data), result->cap));
    return OP_OK;
}

template <class Number> op_status op_export_give(Number number, Number *result) {
    *result = number;
    return OP_OK;
}

template <class Value, class Result>
op_status op_export_give(const std::optional<Value> &maybe, Result *result) {
    return maybe ? op_export_give(*maybe, result) : OP_NULL;
}
