/* int2: PostgreSQL's smallint. No result of its arithmetic can overflow an int, so each is narrowed
 * afterwards. */
#include "branchless.h"

op_status int4_to_int2(int32_t a, int16_t *out);

op_status int2_eq(int16_t a, int16_t b, bool *out) { return answer(a == b, out); }
op_status int2_ne(int16_t a, int16_t b, bool *out) { return answer(a != b, out); }
op_status int2_lt(int16_t a, int16_t b, bool *out) { return answer(a < b, out); }
op_status int2_le(int16_t a, int16_t b, bool *out) { return answer(a <= b, out); }
op_status int2_gt(int16_t a, int16_t b, bool *out) { return answer(a > b, out); }
op_status int2_ge(int16_t a, int16_t b, bool *out) { return answer(a >= b, out); }

op_status int2_cmp(int16_t a, int16_t b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status int2_min(int16_t a, int16_t b, int16_t *out) {
    *out = (int16_t)smaller(a, b);
    return OP_OK;
}

op_status int2_max(int16_t a, int16_t b, int16_t *out) {
    *out = (int16_t)larger(a, b);
    return OP_OK;
}

op_status int2_add(int16_t a, int16_t b, int16_t *out) { return int4_to_int2(a + b, out); }
op_status int2_sub(int16_t a, int16_t b, int16_t *out) { return int4_to_int2(a - b, out); }
op_status int2_mul(int16_t a, int16_t b, int16_t *out) { return int4_to_int2(a * b, out); }
op_status int2_neg(int16_t a, int16_t *out) { return int4_to_int2(-a, out); }
op_status int2_abs(int16_t a, int16_t *out) { return int4_to_int2((int32_t)magnitude(a), out); }

op_status int2_div(int16_t a, int16_t b, int16_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    return int4_to_int2(a / b, out);
}

op_status int2_mod(int16_t a, int16_t b, int16_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    *out = (int16_t)(a % b);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
