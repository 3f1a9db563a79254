#include <stdio.h>

#include "operator.h"

/* A text as a JSON string. */
op_status json_quote(op_text note, op_text_buf *out) {
    if ((uint64_t)note.len * 6 + 3 > out->cap) return OP_RESULT_TOO_LONG;
    char *to = (char *)out->data;
    *to++ = '"';
    for (uint32_t i = 0; i < note.len; i++) {
        uint8_t c = note.data[i];
        switch (c) {
        case '"':
        case '\\':
            *to++ = '\\';
            *to++ = c;
            break;
        case '\n':
            *to++ = '\\';
            *to++ = 'n';
            break;
        case '\r':
            *to++ = '\\';
            *to++ = 'r';
            break;
        case '\t':
            *to++ = '\\';
            *to++ = 't';
            break;
        default: *to++ = c;
        }
    }
    *to++ = '"';
    out->len = to - (char *)out->data;
    return OP_OK;
}
