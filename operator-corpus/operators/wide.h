/* Unsigned 256-bit products and quotients, from 128-bit halves: the engines model no wider integer. */
#ifndef WIDE_H
#define WIDE_H

#include "branchless.h"

typedef struct {
    uint128 high;
    uint128 low;
} wide;

typedef struct {
    uint128 quotient;
    uint128 remainder;
} division;

static inline wide wide_multiply(uint128 a, uint128 b) {
    uint128 low = (uint128)(uint64_t)a * (uint64_t)b;
    uint128 middle = (a >> 64) * (uint64_t)b + (low >> 64);
    uint128 other = (b >> 64) * (uint64_t)a + (uint64_t)middle;
    return (wide){(a >> 64) * (b >> 64) + (middle >> 64) + (other >> 64), other << 64 | (uint64_t)low};
}

/* The caller ensures that dividend.high < divisor < 2^127. */
static inline division wide_divide(wide dividend, uint128 divisor) {
    if (dividend.high == 0) return (division){dividend.low / divisor, dividend.low % divisor};
    /* The quotient's bits enter `low` as the dividend's leave it. */
    uint128 remainder = dividend.high;
    uint128 low = dividend.low;
    for (uint32_t bit = 0; bit < 128; bit++) {
        remainder = remainder << 1 | low >> 127;
        bool goes = remainder >= divisor;
        remainder -= choose128(goes, divisor, 0);
        low = low << 1 | goes;
    }
    return (division){low, remainder};
}

/* The position of the highest one bit; 0 if there is none. */
static inline uint32_t top_bit(uint128 a) {
    uint32_t position = 0;
    for (uint32_t step = 64; step > 0; step /= 2) {
        bool above = a >> step != 0;
        a = choose128(above, a >> step, a);
        position += step * above;
    }
    return position;
}

#endif
