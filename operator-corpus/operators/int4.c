/* int4: PostgreSQL's integer. */
#include "branchless.h"

op_status int4_eq(int32_t a, int32_t b, bool *out) { return answer(a == b, out); }
op_status int4_ne(int32_t a, int32_t b, bool *out) { return answer(a != b, out); }
op_status int4_lt(int32_t a, int32_t b, bool *out) { return answer(a < b, out); }
op_status int4_le(int32_t a, int32_t b, bool *out) { return answer(a <= b, out); }
op_status int4_gt(int32_t a, int32_t b, bool *out) { return answer(a > b, out); }
op_status int4_ge(int32_t a, int32_t b, bool *out) { return answer(a >= b, out); }

op_status int4_cmp(int32_t a, int32_t b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status int4_min(int32_t a, int32_t b, int32_t *out) {
    *out = (int32_t)smaller(a, b);
    return OP_OK;
}

op_status int4_max(int32_t a, int32_t b, int32_t *out) {
    *out = (int32_t)larger(a, b);
    return OP_OK;
}

op_status int4_add(int32_t a, int32_t b, int32_t *out) {
    if (__builtin_add_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int4_sub(int32_t a, int32_t b, int32_t *out) {
    if (__builtin_sub_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int4_mul(int32_t a, int32_t b, int32_t *out) {
    if (__builtin_mul_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int4_div(int32_t a, int32_t b, int32_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    if ((a == INT32_MIN) & (b == -1)) return OP_OVERFLOW;
    *out = a / b;
    return OP_OK;
}

op_status int4_mod(int32_t a, int32_t b, int32_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    /* INT32_MIN % -1 traps, and % 1 has the same answer. */
    *out = a % (int32_t)choose(b == -1, 1, b);
    return OP_OK;
}

op_status int4_neg(int32_t a, int32_t *out) {
    if (a == INT32_MIN) return OP_OVERFLOW;
    *out = -a;
    return OP_OK;
}

op_status int4_abs(int32_t a, int32_t *out) {
    if (a == INT32_MIN) return OP_OVERFLOW;
    *out = (int32_t)magnitude(a);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
