/* Casts to and from int2. Those that round go by way of int4, and those of text are in cast_text.c. */
#include "branchless.h"

op_status float8_to_int4(double a, int32_t *out);
op_status decimal_to_int4(op_decimal a, int32_t *out);

op_status int2_to_int4(int16_t a, int32_t *out) {
    *out = a;
    return OP_OK;
}

op_status int2_to_int8(int16_t a, int64_t *out) {
    *out = a;
    return OP_OK;
}

op_status int2_to_float4(int16_t a, float *out) {
    *out = a;
    return OP_OK;
}

op_status int2_to_float8(int16_t a, double *out) {
    *out = a;
    return OP_OK;
}

op_status int2_to_decimal(int16_t a, op_decimal *out) {
    *out = (op_decimal){a, 0};
    return OP_OK;
}

op_status int8_to_int2(int64_t a, int16_t *out) {
    if ((a < INT16_MIN) | (a > INT16_MAX)) return OP_OVERFLOW;
    *out = (int16_t)a;
    return OP_OK;
}

op_status int4_to_int2(int32_t a, int16_t *out) { return int8_to_int2(a, out); }

op_status float8_to_int2(double a, int16_t *out) {
    int32_t whole = 0;
    op_status status = float8_to_int4(a, &whole);
    return status == OP_OK ? int4_to_int2(whole, out) : status;
}

op_status float4_to_int2(float a, int16_t *out) { return float8_to_int2(a, out); }

op_status decimal_to_int2(op_decimal a, int16_t *out) {
    int32_t whole = 0;
    op_status status = decimal_to_int4(a, &whole);
    return status == OP_OK ? int4_to_int2(whole, out) : status;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
