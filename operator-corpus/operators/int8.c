/* int8: PostgreSQL's bigint. */
#include "branchless.h"

op_status int8_eq(int64_t a, int64_t b, bool *out) { return answer(a == b, out); }
op_status int8_ne(int64_t a, int64_t b, bool *out) { return answer(a != b, out); }
op_status int8_lt(int64_t a, int64_t b, bool *out) { return answer(a < b, out); }
op_status int8_le(int64_t a, int64_t b, bool *out) { return answer(a <= b, out); }
op_status int8_gt(int64_t a, int64_t b, bool *out) { return answer(a > b, out); }
op_status int8_ge(int64_t a, int64_t b, bool *out) { return answer(a >= b, out); }

op_status int8_cmp(int64_t a, int64_t b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status int8_min(int64_t a, int64_t b, int64_t *out) {
    *out = smaller(a, b);
    return OP_OK;
}

op_status int8_max(int64_t a, int64_t b, int64_t *out) {
    *out = larger(a, b);
    return OP_OK;
}

op_status int8_add(int64_t a, int64_t b, int64_t *out) {
    if (__builtin_add_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int8_sub(int64_t a, int64_t b, int64_t *out) {
    if (__builtin_sub_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int8_mul(int64_t a, int64_t b, int64_t *out) {
    if (__builtin_mul_overflow(a, b, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int8_div(int64_t a, int64_t b, int64_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    if ((a == INT64_MIN) & (b == -1)) return OP_OVERFLOW;
    *out = a / b;
    return OP_OK;
}

op_status int8_mod(int64_t a, int64_t b, int64_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    /* INT64_MIN % -1 traps, and % 1 has the same answer. */
    *out = a % (int64_t)choose(b == -1, 1, b);
    return OP_OK;
}

op_status int8_neg(int64_t a, int64_t *out) {
    if (a == INT64_MIN) return OP_OVERFLOW;
    *out = -a;
    return OP_OK;
}

op_status int8_abs(int64_t a, int64_t *out) {
    if (a == INT64_MIN) return OP_OVERFLOW;
    *out = (int64_t)magnitude(a);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
