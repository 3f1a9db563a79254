/* Casts to and from decimal. PostgreSQL goes through printed digits for floats; these reach the same
   correctly rounded values by exact integer arithmetic. */
#include "decimal.h"
#include "floats.h"

op_status int4_to_decimal(int32_t a, op_decimal *out) {
    *out = (op_decimal){a, 0};
    return OP_OK;
}

op_status int8_to_decimal(int64_t a, op_decimal *out) {
    *out = (op_decimal){a, 0};
    return OP_OK;
}

static __int128 nearest_integer(op_decimal a) {
    uint128 unit = POWER_OF_TEN[a.scale];
    return with_sign(is_negative(a), (size_of(a) + unit / 2) / unit);
}

op_status decimal_to_int4(op_decimal a, int32_t *out) {
    __int128 whole = nearest_integer(a);
    if ((whole < INT32_MIN) | (whole > INT32_MAX)) return OP_OVERFLOW;
    *out = (int32_t)whole;
    return OP_OK;
}

op_status decimal_to_int8(op_decimal a, int64_t *out) {
    __int128 whole = nearest_integer(a);
    if ((whole < INT64_MIN) | (whole > INT64_MAX)) return OP_OVERFLOW;
    *out = (int64_t)whole;
    return OP_OK;
}

/* A value as bits * unit, where the unit is a power of two. There are at least 62 bits and the last is set
   if any were lost, so that rounding them to a float rounds the exact value. */
typedef struct {
    int64_t bits;
    double unit;
} binary;

static binary to_binary(op_decimal a) {
    /* Zero goes through as one, so that it takes no path of its own. */
    bool zero = a.coefficient == 0;
    uint128 size = size_of(a) | zero;
    uint32_t top = top_bit(size);
    uint32_t bottom = top_bit(POWER_OF_TEN[a.scale]);
    wide dividend = wide_multiply(size << (126 - top), (uint128)1 << 62);
    division exact = wide_divide(dividend, POWER_OF_TEN[a.scale] << (126 - bottom));
    uint128 bits = choose128(zero, 0, exact.quotient | (exact.remainder != 0));
    uint64_t exponent = 1023 - 62 + top - bottom;
    return (binary){(int64_t)with_sign(is_negative(a), bits), (double_bits){.bits = exponent << 52}.value};
}

op_status decimal_to_float8(op_decimal a, double *out) {
    binary value = to_binary(a);
    *out = (double)value.bits * value.unit;
    return OP_OK;
}

op_status decimal_to_float4(op_decimal a, float *out) {
    binary value = to_binary(a);
    *out = (float)((float)value.bits * value.unit);
    return OP_OK;
}

static const double DECADES[2 * OP_DECIMAL_DIGITS + 1] = {
    1e-38, 1e-37, 1e-36, 1e-35, 1e-34, 1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26,
    1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13,
    1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,
    1e1,   1e2,   1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,
    1e14,  1e15,  1e16,  1e17,  1e18,  1e19,  1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,
    1e27,  1e28,  1e29,  1e30,  1e31,  1e32,  1e33,  1e34,  1e35,  1e36,  1e37,  1e38};

static uint128 power_of_five(uint32_t n) { return POWER_OF_TEN[n] >> n; }

/* `lost` says that the true remainder is a little more. */
static uint64_t round_to_even(uint128 dividend, uint128 divisor, bool lost) {
    uint64_t quotient = (uint64_t)(dividend / divisor);
    uint128 twice = dividend % divisor * 2;
    return quotient + ((twice > divisor) | ((twice == divisor) & (lost | (quotient % 2 == 1))));
}

/* The integer nearest to size * 10^(up - down), which has at most 16 digits. One of up and down is 0. */
static uint64_t shifted(double size, uint32_t up, uint32_t down) {
    uint64_t bits = (double_bits){size}.bits;
    uint128 mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    uint32_t exponent = (uint32_t)(bits >> 52); /* size is mantissa * 2^(exponent - 1075) */
    if (down > 0)
        return round_to_even(mantissa << excess(exponent, 1075), POWER_OF_TEN[down] << excess(1075, exponent),
                             false);
    uint128 fives = power_of_five(up / 2) * power_of_five(up - up / 2);
    uint32_t spare = 127 - top_bit(fives);
    wide product = wide_multiply(mantissa << 64, fives << spare);
    return round_to_even(product.high, (uint128)1 << (1075 - 64 + spare - exponent - up), product.low != 0);
}

/* Keeps this many significant digits, less any zeros at the end of the fraction. */
static op_status from_float(double a, uint32_t significant, op_decimal *out) {
    if (is_nan(a) | is_infinite(a)) return OP_NOT_SUPPORTED;
    double size = choose_double(a == 0, 1, fabs(a));
    if ((size < 1e-39) | (size >= 1e38)) return OP_OVERFLOW;
    uint32_t decade = 0; /* OP_DECIMAL_DIGITS more than the number of digits before the point */
    for (uint32_t i = 0; i <= 2 * OP_DECIMAL_DIGITS; i++) decade += size >= DECADES[i];
    uint32_t scale = excess(OP_DECIMAL_DIGITS + significant, decade);
    uint32_t zeros = excess(decade, OP_DECIMAL_DIGITS + significant);
    uint64_t digits = choose(a == 0, 0, shifted(size, scale, zeros));
    for (uint32_t step = 8; step > 0; step /= 2) {
        uint64_t unit = (uint64_t)POWER_OF_TEN[step];
        bool strip = (scale >= step) & (digits % unit == 0);
        digits = choose(strip, digits / unit, digits);
        scale -= step * strip;
    }
    if (scale > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    return make_decimal(a < 0, digits * POWER_OF_TEN[zeros], scale, out);
}

op_status float4_to_decimal(float a, op_decimal *out) { return from_float(a, 6, out); }

op_status float8_to_decimal(double a, op_decimal *out) { return from_float(a, 15, out); }

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
