/* Casts among integers and floats. A float rounds to the nearest integer, and a half to the even one. */
#include "floats.h"

op_status int4_to_int8(int32_t a, int64_t *out) {
    *out = a;
    return OP_OK;
}

op_status int4_to_float4(int32_t a, float *out) {
    *out = (float)a;
    return OP_OK;
}

op_status int4_to_float8(int32_t a, double *out) {
    *out = a;
    return OP_OK;
}

op_status int8_to_float4(int64_t a, float *out) {
    *out = (float)a;
    return OP_OK;
}

op_status int8_to_float8(int64_t a, double *out) {
    *out = (double)a;
    return OP_OK;
}

op_status float4_to_float8(float a, double *out) {
    *out = a;
    return OP_OK;
}

op_status int8_to_int4(int64_t a, int32_t *out) {
    if ((a < INT32_MIN) | (a > INT32_MAX)) return OP_OVERFLOW;
    *out = (int32_t)a;
    return OP_OK;
}

op_status float8_to_float4(double a, float *out) {
    *out = (float)a;
    return check_product(a, 1, *out);
}

op_status float8_to_int4(double a, int32_t *out) {
    double whole = rint(a);
    if (!((whole >= -0x1p31) & (whole < 0x1p31))) return OP_OVERFLOW;
    *out = (int32_t)whole;
    return OP_OK;
}

op_status float4_to_int4(float a, int32_t *out) { return float8_to_int4(a, out); }

op_status float8_to_int8(double a, int64_t *out) {
    double whole = rint(a);
    if (!((whole >= -0x1p63) & (whole < 0x1p63))) return OP_OVERFLOW;
    *out = (int64_t)whole;
    return OP_OK;
}

op_status float4_to_int8(float a, int64_t *out) { return float8_to_int8(a, out); }

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
