/* float8: PostgreSQL's double precision. */
#include "floats.h"

op_status float8_eq(double a, double b, bool *out) { return answer(float_equal(a, b), out); }
op_status float8_ne(double a, double b, bool *out) { return answer(!float_equal(a, b), out); }
op_status float8_lt(double a, double b, bool *out) { return answer(float_less(a, b), out); }
op_status float8_le(double a, double b, bool *out) { return answer(!float_less(b, a), out); }
op_status float8_gt(double a, double b, bool *out) { return answer(float_less(b, a), out); }
op_status float8_ge(double a, double b, bool *out) { return answer(!float_less(a, b), out); }

op_status float8_cmp(double a, double b, op_order *out) {
    *out = order_of(float_less(a, b), float_less(b, a));
    return OP_OK;
}

op_status float8_min(double a, double b, double *out) {
    *out = choose_double(float_less(a, b), a, b);
    return OP_OK;
}

op_status float8_max(double a, double b, double *out) {
    *out = choose_double(float_less(b, a), a, b);
    return OP_OK;
}

op_status float8_add(double a, double b, double *out) {
    *out = a + b;
    return check_sum(a, b, *out);
}

op_status float8_sub(double a, double b, double *out) {
    *out = a - b;
    return check_sum(a, b, *out);
}

op_status float8_mul(double a, double b, double *out) {
    *out = a * b;
    return check_product(a, b, *out);
}

op_status float8_div(double a, double b, double *out) {
    if ((b == 0) & !is_nan(a)) return OP_DIVISION_BY_ZERO;
    *out = a / b;
    return check_quotient(a, b, *out);
}

op_status float8_neg(double a, double *out) {
    *out = -a;
    return OP_OK;
}

op_status float8_abs(double a, double *out) {
    *out = fabs(a);
    return OP_OK;
}

/* PostgreSQL raises integers and reals to a power as double precision too. */
op_status float8_pow(double base, double exponent, double *out) {
    bool fractional = !is_nan(exponent) & (floor(exponent) != exponent);
    if (((base == 0) & (exponent < 0)) | ((base < 0) & fractional)) return OP_INVALID_POWER;
    *out = pow(base, exponent);
    bool finite = !is_infinite(base) & !is_infinite(exponent);
    if (finite & is_infinite(*out)) return OP_OVERFLOW;
    if (finite & (*out == 0) & (base != 0)) return OP_UNDERFLOW;
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
