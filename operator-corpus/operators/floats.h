/* What float4 and float8 share; a float4 widens to a double exactly. In PostgreSQL all NaNs are equal and
   above every number, and a result that overflows or underflows is an error. */
#ifndef FLOATS_H
#define FLOATS_H

#include "branchless.h"

#include <math.h>

typedef union {
    double value;
    uint64_t bits;
} double_bits;

typedef union {
    float value;
    uint32_t bits;
} float_bits;

static inline bool is_nan(double a) { return a != a; }

static inline bool is_infinite(double a) { return fabs(a) == INFINITY; }

static inline bool float_equal(double a, double b) { return (a == b) | (is_nan(a) & is_nan(b)); }

static inline bool float_less(double a, double b) { return (a < b) | (!is_nan(a) & is_nan(b)); }

static inline double choose_double(bool condition, double yes, double no) {
    return (double_bits){.bits = choose(condition, (double_bits){yes}.bits, (double_bits){no}.bits)}.value;
}

static inline float choose_float(bool condition, float yes, float no) {
    return (float_bits){.bits = (uint32_t)choose(condition, (float_bits){yes}.bits, (float_bits){no}.bits)}
        .value;
}

static inline op_status give(double result, double *out) {
    *out = result;
    return OP_OK;
}

static inline op_status check_sum(double a, double b, double sum) {
    if (is_infinite(sum) & !is_infinite(a) & !is_infinite(b)) return OP_OVERFLOW;
    return OP_OK;
}

static inline op_status check_product(double a, double b, double product) {
    if ((product == 0) & (a != 0) & (b != 0)) return OP_UNDERFLOW;
    return check_sum(a, b, product);
}

static inline op_status check_quotient(double a, double b, double quotient) {
    if ((quotient == 0) & (a != 0) & !is_infinite(b)) return OP_UNDERFLOW;
    return check_sum(a, b, quotient);
}

#endif
