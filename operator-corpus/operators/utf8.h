/* What the text operators share. */
#ifndef UTF8_H
#define UTF8_H

#include "branchless.h"

#include <string.h>

static inline bool continues_character(uint8_t byte) { return (byte & 0xC0) == 0x80; }

static inline op_status append(op_text a, op_text_buf *out) {
    if (a.len > out->cap - out->len) return OP_RESULT_TOO_LONG;
    memcpy(out->data + out->len, a.data, a.len);
    out->len += a.len;
    return OP_OK;
}

#endif
