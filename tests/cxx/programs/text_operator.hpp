// Makes an operator of a body that turns the string `text` into another.
#pragma once

#include <string>

#include "operator.h"

#define TEXT_OPERATOR(name)                                                                                  \
    static std::string name##_of(const std::string &text);                                                   \
    extern "C" op_status name(op_text in, op_text_buf *out) {                                                \
        std::string result = name##_of(std::string(reinterpret_cast<const char *>(in.data), in.len));        \
        out->len = static_cast<uint32_t>(result.copy(reinterpret_cast<char *>(out->data), out->cap));        \
        return OP_OK;                                                                                        \
    }                                                                                                        \
    static std::string name##_of(const std::string &text)
