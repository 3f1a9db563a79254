/* text, in UTF-8 and under the C collation: bytes order texts, and only ASCII letters have a case. */
#include "slices.h"

#include <string.h>

static bool equal(op_text a, op_text b) { return a.len == b.len && memcmp(a.data, b.data, a.len) == 0; }

static op_order compare(op_text a, op_text b) {
    int bytes = memcmp(a.data, b.data, a.len < b.len ? a.len : b.len);
    return order_of((bytes < 0) | ((bytes == 0) & (a.len < b.len)),
                    (bytes > 0) | ((bytes == 0) & (a.len > b.len)));
}

op_status text_eq(op_text a, op_text b, bool *out) { return answer(equal(a, b), out); }
op_status text_ne(op_text a, op_text b, bool *out) { return answer(!equal(a, b), out); }
op_status text_lt(op_text a, op_text b, bool *out) { return answer(compare(a, b) < 0, out); }
op_status text_le(op_text a, op_text b, bool *out) { return answer(compare(a, b) <= 0, out); }
op_status text_gt(op_text a, op_text b, bool *out) { return answer(compare(a, b) > 0, out); }
op_status text_ge(op_text a, op_text b, bool *out) { return answer(compare(a, b) >= 0, out); }

op_status text_cmp(op_text a, op_text b, op_order *out) {
    *out = compare(a, b);
    return OP_OK;
}

op_status text_min(op_text a, op_text b, op_text_buf *out) { return append(compare(a, b) < 0 ? a : b, out); }

op_status text_max(op_text a, op_text b, op_text_buf *out) { return append(compare(a, b) > 0 ? a : b, out); }

op_status text_concat(op_text a, op_text b, op_text_buf *out) {
    op_status status = append(a, out);
    return status == OP_OK ? append(b, out) : status;
}

op_status text_length(op_text a, int32_t *out) {
    const uint8_t *data = a.data;
    uint32_t characters = 0;
    for (uint32_t i = 0; i < a.len; i++) characters += !continues_character(data[i]);
    *out = (int32_t)characters;
    return OP_OK;
}

/* Flips the case of the 26 letters that begin with `first`. */
static op_status flip_case(op_text a, uint8_t first, op_text_buf *out) {
    if (a.len > out->cap) return OP_RESULT_TOO_LONG;
    const uint8_t *from = a.data;
    uint8_t *to = out->data;
    for (uint32_t i = 0; i < a.len; i++) {
        uint32_t is_letter = (uint32_t)from[i] - first < 26;
        to[i] = (uint8_t)(from[i] ^ (is_letter * 0x20));
    }
    out->len = a.len;
    return OP_OK;
}

op_status text_upper(op_text a, op_text_buf *out) { return flip_case(a, 'a', out); }

op_status text_lower(op_text a, op_text_buf *out) { return flip_case(a, 'A', out); }

op_status text_substring(op_text a, int32_t start, int32_t count, op_text_buf *out) {
    if (count < 0) return OP_NEGATIVE_LENGTH;
    return slice(a, start, (int64_t)start + count, out);
}

op_status text_substring_from(op_text a, int32_t start, op_text_buf *out) {
    return slice(a, start, INT64_MAX, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
