/* The shipped operators already give the server's results for numbers, and reveal little. A file here uses
   them by including their source after this header, which makes them static, and so no operators of the
   extension's pack. */
#ifndef OP_PG_SHIPPED_H
#define OP_PG_SHIPPED_H

#include "operator.h"

#pragma clang diagnostic ignored "-Wunused-function"

typedef op_status decimal_test(op_decimal, op_decimal, bool *);
typedef op_status decimal_unary(op_decimal, op_decimal *);
typedef op_status decimal_binary(op_decimal, op_decimal, op_decimal *);

/* operators/decimal.c */
static decimal_test decimal_eq, decimal_ne, decimal_lt, decimal_le, decimal_gt, decimal_ge;
static decimal_unary decimal_neg, decimal_abs;
static decimal_binary decimal_add, decimal_sub, decimal_mul, decimal_div, decimal_mod;
static decimal_binary decimal_min, decimal_max;
static op_status decimal_cmp(op_decimal, op_decimal, op_order *);
static op_status decimal_round(op_decimal, int32_t, op_decimal *);
static op_status decimal_fit(op_decimal, int32_t, int32_t, op_decimal *);

/* operators/cast_decimal.c */
static op_status int4_to_decimal(int32_t, op_decimal *), decimal_to_int4(op_decimal, int32_t *);
static op_status int8_to_decimal(int64_t, op_decimal *), decimal_to_int8(op_decimal, int64_t *);
static op_status float4_to_decimal(float, op_decimal *), decimal_to_float4(op_decimal, float *);
static op_status float8_to_decimal(double, op_decimal *), decimal_to_float8(op_decimal, double *);

/* operators/cast_text.c */
static op_status int2_to_text(int16_t, op_text_buf *), text_to_int2(op_text, int16_t *);
static op_status int4_to_text(int32_t, op_text_buf *), text_to_int4(op_text, int32_t *);
static op_status int8_to_text(int64_t, op_text_buf *), text_to_int8(op_text, int64_t *);

#endif
