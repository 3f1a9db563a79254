/* sum and avg are folds. The state starts as the first value, cast to the state's type; a step takes in
   each further value; for avg, a final operator divides by the count. min and max fold TYPE_min and TYPE_max.

     values    state     step             avg's final
     int2      int8      int2_sum_step    int4_avg_final
     int4      int8      int4_sum_step    int4_avg_final
     int8      decimal   int8_sum_step    decimal_avg_final
     decimal   decimal   decimal_add      decimal_avg_final
     float4    float4    float4_add       (sum only)
     float4    float8    float4_avg_step  float8_avg_final
     float8    float8    float8_add       float8_avg_final */
#include "decimal.h"
#include "floats.h"

op_status int4_sum_step(int64_t total, int32_t value, int64_t *out) {
    if (__builtin_add_overflow(total, (int64_t)value, out)) return OP_OVERFLOW;
    return OP_OK;
}

op_status int2_sum_step(int64_t total, int16_t value, int64_t *out) {
    return int4_sum_step(total, value, out);
}

op_status int8_sum_step(op_decimal total, int64_t value, op_decimal *out) {
    return decimal_add(total, (op_decimal){value, 0}, out);
}

op_status float4_avg_step(double total, float value, double *out) {
    *out = total + value;
    return check_sum(total, value, *out);
}

op_status int4_avg_final(int64_t total, int64_t count, op_decimal *out) {
    return decimal_div((op_decimal){total, 0}, (op_decimal){count, 0}, out);
}

op_status decimal_avg_final(op_decimal total, int64_t count, op_decimal *out) {
    return decimal_div(total, (op_decimal){count, 0}, out);
}

op_status float8_avg_final(double total, int64_t count, double *out) {
    if (count == 0) return OP_DIVISION_BY_ZERO;
    /* PostgreSQL's total starts at zero, so the average of -0 is 0. */
    *out = (0.0 + total) / (double)count;
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
