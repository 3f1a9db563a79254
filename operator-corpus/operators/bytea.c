/* bytea. Its bytes are ordered and joined as a text's are, but a position counts bytes, not characters. */
#include "utf8.h"

#include <stdlib.h>

typedef op_status text_test(op_text, op_text, bool *);
text_test text_eq, text_ne, text_lt, text_le, text_gt, text_ge;
op_status text_cmp(op_text a, op_text b, op_order *out);
op_status text_concat(op_text a, op_text b, op_text_buf *out);

op_status bytea_eq(op_bytea a, op_bytea b, bool *out) { return text_eq(a, b, out); }
op_status bytea_ne(op_bytea a, op_bytea b, bool *out) { return text_ne(a, b, out); }
op_status bytea_lt(op_bytea a, op_bytea b, bool *out) { return text_lt(a, b, out); }
op_status bytea_le(op_bytea a, op_bytea b, bool *out) { return text_le(a, b, out); }
op_status bytea_gt(op_bytea a, op_bytea b, bool *out) { return text_gt(a, b, out); }
op_status bytea_ge(op_bytea a, op_bytea b, bool *out) { return text_ge(a, b, out); }

op_status bytea_cmp(op_bytea a, op_bytea b, op_order *out) { return text_cmp(a, b, out); }

op_status bytea_concat(op_bytea a, op_bytea b, op_bytea_buf *out) { return text_concat(a, b, out); }

op_status bytea_length(op_bytea a, int32_t *out) {
    *out = (int32_t)a.len;
    return OP_OK;
}

/* The bytes at positions first <= position < end, counted from 1. */
static op_status slice(op_bytea a, int64_t first, int64_t end, op_bytea_buf *out) {
    if (a.len > out->cap) return OP_RESULT_TOO_LONG;
    int64_t skipped = smaller(larger(first - 1, 0), a.len);
    /* The size of a copy is on the path, so this one has the size that is no secret. */
    uint8_t *padded = calloc(2 * (size_t)a.len + 1, 1);
    if (padded == NULL) return OP_RESULT_TOO_LONG;
    memcpy(padded, a.data, a.len);
    memcpy(out->data, padded + skipped, a.len);
    free(padded);
    out->len = (uint32_t)(smaller(larger(end - 1, skipped), a.len) - skipped);
    return OP_OK;
}

op_status bytea_substring(op_bytea a, int32_t start, int32_t count, op_bytea_buf *out) {
    if (count < 0) return OP_NEGATIVE_LENGTH;
    return slice(a, start, (int64_t)start + count, out);
}

op_status bytea_substring_from(op_bytea a, int32_t start, op_bytea_buf *out) {
    return slice(a, start, INT64_MAX, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
