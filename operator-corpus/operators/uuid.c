/* uuid. Its bytes order it. */
#include "branchless.h"

#include <string.h>

static int compare(op_uuid a, op_uuid b) { return memcmp(a.bytes, b.bytes, sizeof a.bytes); }

op_status uuid_eq(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) == 0, out); }
op_status uuid_ne(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) != 0, out); }
op_status uuid_lt(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) < 0, out); }
op_status uuid_le(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) <= 0, out); }
op_status uuid_gt(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) > 0, out); }
op_status uuid_ge(op_uuid a, op_uuid b, bool *out) { return answer(compare(a, b) >= 0, out); }

op_status uuid_cmp(op_uuid a, op_uuid b, op_order *out) {
    int difference = compare(a, b);
    *out = order_of(difference<0, difference> 0);
    return OP_OK;
}

static uint8_t hex_digit(uint32_t value) {
    return (uint8_t)choose(value < 10, '0' + value, 'a' - 10 + value);
}

op_status uuid_to_text(op_uuid a, op_text_buf *out) {
    if (out->cap < sizeof "00000000-0000-0000-0000-000000000000") return OP_RESULT_TOO_LONG;
    for (uint32_t i = 0; i < sizeof a.bytes; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) out->data[out->len++] = '-';
        out->data[out->len++] = hex_digit(a.bytes[i] >> 4);
        out->data[out->len++] = hex_digit(a.bytes[i] & 0xF);
    }
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
