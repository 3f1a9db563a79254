#include "operator.h"

op_status unhex(op_text hex, op_text_buf *out) {
    /* The value of the digit plus one; 0 for a byte that is no hex digit. */
    static const uint8_t digit[256] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    if (hex.len % 2 != 0) return OP_INVALID_ARGUMENT;
    if (hex.len / 2 > out->cap) return OP_RESULT_TOO_LONG;
    for (uint32_t i = 0; i < hex.len; i += 2) {
        int first = hex.data[i], second = hex.data[i + 1];
        uint8_t high = digit[first], low = digit[second];
        if (high == 0 || low == 0) return OP_INVALID_ARGUMENT;
        out->data[i / 2] = (uint8_t)((high - 1) * 16 + (low - 1));
    }
    out->len = hex.len / 2;
    return OP_OK;
}
