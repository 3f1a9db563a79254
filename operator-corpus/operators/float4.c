/* float4: PostgreSQL's real. */
#include "floats.h"

op_status float4_eq(float a, float b, bool *out) { return answer(float_equal(a, b), out); }
op_status float4_ne(float a, float b, bool *out) { return answer(!float_equal(a, b), out); }
op_status float4_lt(float a, float b, bool *out) { return answer(float_less(a, b), out); }
op_status float4_le(float a, float b, bool *out) { return answer(!float_less(b, a), out); }
op_status float4_gt(float a, float b, bool *out) { return answer(float_less(b, a), out); }
op_status float4_ge(float a, float b, bool *out) { return answer(!float_less(a, b), out); }

op_status float4_cmp(float a, float b, op_order *out) {
    *out = order_of(float_less(a, b), float_less(b, a));
    return OP_OK;
}

op_status float4_min(float a, float b, float *out) {
    *out = choose_float(float_less(a, b), a, b);
    return OP_OK;
}

op_status float4_max(float a, float b, float *out) {
    *out = choose_float(float_less(b, a), a, b);
    return OP_OK;
}

op_status float4_add(float a, float b, float *out) {
    *out = a + b;
    return check_sum(a, b, *out);
}

op_status float4_sub(float a, float b, float *out) {
    *out = a - b;
    return check_sum(a, b, *out);
}

op_status float4_mul(float a, float b, float *out) {
    *out = a * b;
    return check_product(a, b, *out);
}

op_status float4_div(float a, float b, float *out) {
    if ((b == 0) & !is_nan(a)) return OP_DIVISION_BY_ZERO;
    *out = a / b;
    return check_quotient(a, b, *out);
}

op_status float4_neg(float a, float *out) {
    *out = -a;
    return OP_OK;
}

op_status float4_abs(float a, float *out) {
    *out = fabsf(a);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
