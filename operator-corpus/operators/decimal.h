/* What the decimal operators share. They work on a sign and an unsigned size. */
#ifndef DECIMAL_H
#define DECIMAL_H

#include "wide.h"

#define E19 ((uint128)10000000000000000000U)
#define DECIMAL_LIMIT (E19 * E19)

static const uint128 POWER_OF_TEN[OP_DECIMAL_DIGITS + 1] = {1U,
                                                            10U,
                                                            100U,
                                                            1000U,
                                                            10000U,
                                                            100000U,
                                                            1000000U,
                                                            10000000U,
                                                            100000000U,
                                                            1000000000U,
                                                            10000000000U,
                                                            100000000000U,
                                                            1000000000000U,
                                                            10000000000000U,
                                                            100000000000000U,
                                                            1000000000000000U,
                                                            10000000000000000U,
                                                            100000000000000000U,
                                                            1000000000000000000U,
                                                            10000000000000000000U,
                                                            E19 * 10U,
                                                            E19 * 100U,
                                                            E19 * 1000U,
                                                            E19 * 10000U,
                                                            E19 * 100000U,
                                                            E19 * 1000000U,
                                                            E19 * 10000000U,
                                                            E19 * 100000000U,
                                                            E19 * 1000000000U,
                                                            E19 * 10000000000U,
                                                            E19 * 100000000000U,
                                                            E19 * 1000000000000U,
                                                            E19 * 10000000000000U,
                                                            E19 * 100000000000000U,
                                                            E19 * 1000000000000000U,
                                                            E19 * 10000000000000000U,
                                                            E19 * 100000000000000000U,
                                                            E19 * 1000000000000000000U,
                                                            E19 * 10000000000000000000U};

op_status decimal_add(op_decimal a, op_decimal b, op_decimal *out);
op_status decimal_div(op_decimal a, op_decimal b, op_decimal *out);

static inline bool is_negative(op_decimal a) { return a.coefficient < 0; }

static inline __int128 with_sign(bool negative, uint128 size) {
    return (__int128)choose128(negative, -size, size);
}

static inline uint128 size_of(op_decimal a) { return with_sign(is_negative(a), a.coefficient); }

static inline uint32_t common_scale(op_decimal a, op_decimal b) { return (uint32_t)larger(a.scale, b.scale); }

/* a - b, or 0 if that is negative. */
static inline uint32_t excess(uint32_t a, uint32_t b) { return (uint32_t)choose(a > b, a - b, 0); }

static inline uint32_t count_digits(uint128 size) {
    uint32_t digits = 0;
    for (uint32_t i = 0; i < OP_DECIMAL_DIGITS; i++) digits += size >= POWER_OF_TEN[i];
    return digits;
}

static inline op_status make_decimal(bool negative, uint128 size, uint32_t scale, op_decimal *out) {
    if (size >= DECIMAL_LIMIT) return OP_OVERFLOW;
    *out = (op_decimal){with_sign(negative, size), (int32_t)scale};
    return OP_OK;
}

#endif
