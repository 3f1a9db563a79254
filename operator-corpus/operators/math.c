/* Roots, logarithms and trigonometry of float8. The C library computes them, as it does for PostgreSQL, which
   reports an argument outside a trigonometric function's domain as an overflow. */
#include "floats.h"

static const double RADIANS_PER_DEGREE = 3.14159265358979323846 / 180;

op_status float8_sqrt(double a, double *out) {
    if (a < 0) return OP_INVALID_POWER;
    return give(sqrt(a), out);
}

op_status float8_exp(double a, double *out) {
    *out = exp(a);
    if (is_infinite(*out) & !is_infinite(a)) return OP_OVERFLOW;
    if ((*out == 0) & !is_infinite(a)) return OP_UNDERFLOW;
    return OP_OK;
}

op_status float8_radians(double a, double *out) {
    *out = a * RADIANS_PER_DEGREE;
    return check_product(a, RADIANS_PER_DEGREE, *out);
}

op_status float8_degrees(double a, double *out) {
    *out = a / RADIANS_PER_DEGREE;
    return check_quotient(a, RADIANS_PER_DEGREE, *out);
}

op_status float8_atan2(double y, double x, double *out) { return give(atan2(y, x), out); }

op_status float8_cbrt(double a, double *out) { return give(cbrt(a), out); }

op_status float8_atan(double a, double *out) { return give(atan(a), out); }

op_status float8_sinh(double a, double *out) { return give(sinh(a), out); }

op_status float8_cosh(double a, double *out) { return give(cosh(a), out); }

op_status float8_tanh(double a, double *out) { return give(tanh(a), out); }

op_status float8_asinh(double a, double *out) { return give(asinh(a), out); }

op_status float8_ln(double a, double *out) {
    if (a <= 0) return op_status_of_sqlstate("2201E");
    return give(log(a), out);
}

op_status float8_log10(double a, double *out) {
    if (a <= 0) return op_status_of_sqlstate("2201E");
    return give(log10(a), out);
}

op_status float8_sin(double a, double *out) {
    if (is_infinite(a)) return OP_OVERFLOW;
    return give(sin(a), out);
}

op_status float8_cos(double a, double *out) {
    if (is_infinite(a)) return OP_OVERFLOW;
    return give(cos(a), out);
}

op_status float8_tan(double a, double *out) {
    if (is_infinite(a)) return OP_OVERFLOW;
    return give(tan(a), out);
}

op_status float8_asin(double a, double *out) {
    if (fabs(a) > 1) return OP_OVERFLOW;
    return give(asin(a), out);
}

op_status float8_acos(double a, double *out) {
    if (fabs(a) > 1) return OP_OVERFLOW;
    return give(acos(a), out);
}

op_status float8_atanh(double a, double *out) {
    if (fabs(a) > 1) return OP_OVERFLOW;
    return give(atanh(a), out);
}

op_status float8_acosh(double a, double *out) {
    if (a < 1) return OP_OVERFLOW;
    return give(acosh(a), out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
