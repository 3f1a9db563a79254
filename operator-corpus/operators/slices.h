/* Parts of texts. The size of a copy is on the path, and where a part begins or ends may be a secret. So
   these copy as many bytes as the whole text has, which is no secret, and then say how many of them count. */
#ifndef SLICES_H
#define SLICES_H

#include "utf8.h"

#include <stdlib.h>

static inline bool starts_character(const uint8_t *data, uint32_t at) {
    return (at == 0) | !continues_character(data[at]);
}

static inline uint32_t count_characters(op_text a) {
    const uint8_t *data = a.data;
    uint32_t count = 0;
    for (uint32_t i = 0; i < a.len; i++) count += starts_character(data, i);
    return count;
}

/* How many bytes the first `count` characters take. */
static inline uint32_t bytes_of_first(op_text a, int64_t count) {
    const uint8_t *data = a.data;
    uint32_t position = 0;
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < a.len; i++) {
        position += starts_character(data, i);
        bytes += position <= count;
    }
    return bytes;
}

static inline op_status copy_part(op_text a, uint32_t skipped, uint32_t kept, op_text_buf *out) {
    if (a.len > out->cap) return OP_RESULT_TOO_LONG;
    uint8_t *padded = calloc(2 * (size_t)a.len + 1, 1);
    if (padded == NULL) return OP_RESULT_TOO_LONG;
    memcpy(padded, a.data, a.len);
    memcpy(out->data, padded + skipped, a.len);
    free(padded);
    out->len = kept;
    return OP_OK;
}

/* The characters at positions first <= position < end, counted from 1. */
static inline op_status slice(op_text a, int64_t first, int64_t end, op_text_buf *out) {
    const uint8_t *data = a.data;
    uint32_t position = 0;
    uint32_t skipped = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < a.len; i++) {
        position += starts_character(data, i);
        skipped += position < first;
        kept += (position >= first) & (position < end);
    }
    return copy_part(a, skipped, kept, out);
}

/* Makes the first `len` bytes of a block the result, and frees it. It has at least `most` bytes, a number
   that is no secret, and `len` is no more than that. */
static inline op_status deliver(uint8_t *block, uint64_t most, uint64_t len, op_text_buf *out) {
    memcpy(out->data, block, smaller((int64_t)most, out->cap));
    free(block);
    if (len > out->cap) return OP_RESULT_TOO_LONG;
    out->len = (uint32_t)len;
    return OP_OK;
}

#endif
