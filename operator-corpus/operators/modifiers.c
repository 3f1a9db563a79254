/* Type modifiers, as in numeric(12, 2) and varchar(20). A `modifier` is the number that PostgreSQL keeps for
   one: 4 more than the length, or than the precision in 16 bits and the signed scale in the lowest 11. */
#include "decimal.h"
#include "utf8.h"

op_status decimal_round(op_decimal a, int32_t places, op_decimal *out);
op_status text_substring(op_text a, int32_t start, int32_t count, op_text_buf *out);

enum { MODIFIER_BASE = 4, SCALE_BITS = 0x7FF, SCALE_SIGN = 0x400 };

static int32_t scale_in(int32_t modifier) {
    uint32_t bits = ((uint32_t)modifier - MODIFIER_BASE) & SCALE_BITS;
    return (int32_t)((bits ^ SCALE_SIGN) - SCALE_SIGN);
}

/* For a value that has been rounded. A negative scale leaves zeros, which do not count as digits. */
static bool is_within(op_decimal rounded, int32_t modifier) {
    int64_t digits =
        (((uint32_t)modifier - MODIFIER_BASE) >> 16) + (uint64_t)larger(-(int64_t)scale_in(modifier), 0);
    return size_of(rounded) < POWER_OF_TEN[smaller(digits, OP_DECIMAL_DIGITS)];
}

op_status decimal_modify(op_decimal a, int32_t modifier, op_decimal *out) {
    if (modifier < MODIFIER_BASE) return OP_INVALID_ARGUMENT;
    op_status status = decimal_round(a, scale_in(modifier), out);
    if (status != OP_OK) return status;
    if (!is_within(*out, modifier)) return OP_OVERFLOW;
    return OP_OK;
}

/* Whether the value has the modifier's own scale and fits, so that it can be stored as it is. */
op_status decimal_obeys(op_decimal a, int32_t modifier, bool *out) {
    if (modifier < MODIFIER_BASE) return OP_INVALID_ARGUMENT;
    return answer((a.scale == scale_in(modifier)) & is_within(a, modifier), out);
}

/* An explicit cast cuts off whatever is too long. */
op_status text_truncate(op_text a, int32_t modifier, op_text_buf *out) {
    if (modifier < MODIFIER_BASE) return OP_INVALID_ARGUMENT;
    return text_substring(a, 1, modifier - MODIFIER_BASE, out);
}

/* An assignment cuts off only spaces. */
op_status text_modify(op_text a, int32_t modifier, op_text_buf *out) {
    op_status status = text_truncate(a, modifier, out);
    if (status != OP_OK) return status;
    const uint8_t *data = a.data;
    uint32_t kept = out->len;
    bool loses_more = false;
    for (uint32_t i = 0; i < a.len; i++) loses_more |= (i >= kept) & (data[i] != ' ');
    if (loses_more) return op_status_of_sqlstate("22001");
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
