// Ordinary operators with a bug each, for the tests that go from a log to gdb.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "operator.h"

static std::string_view view_of(op_text text) {
    return {reinterpret_cast<const char *>(text.data), text.len};
}

static std::vector<std::string> fields_of(std::string_view code) {
    std::vector<std::string> fields(1);
    for (char each : code) {
        if (each == '-')
            fields.emplace_back();
        else
            fields.back() += each;
    }
    return fields;
}

op_status serial_length(op_text code, int32_t *out) {
    std::vector<std::string> fields = fields_of(view_of(code));
    if (fields.size() < 2 || !fields[0].starts_with("INV")) return OP_INVALID_ARGUMENT;
    *out = static_cast<int32_t>(fields.at(2).size());
    return OP_OK;
}

op_status after_colon(op_text code, int32_t *out) {
    std::string_view text = view_of(code);
    size_t colon = text.find(':');
    if (colon == text.npos) return OP_INVALID_ARGUMENT;
    *out = text[colon + 1];
    return OP_OK;
}

op_status first_digit(op_text code, int32_t *out) {
    std::string_view text = view_of(code);
    std::vector<int> digits(1);
    const int &first = digits.front();
    if (text.ends_with("#99")) digits.push_back(9);
    *out = first;
    return OP_OK;
}
