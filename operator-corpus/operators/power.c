/* decimal ^ decimal, as 2^(exponent * log2(base)).

   The work is in fixed point with 320 bits of fraction, enough for 38 right digits whatever the exponent.
   Every loop has a fixed length, so the path is long but the same for all ordinary arguments. */
#include "decimal.h"

enum { FRACTION_LIMBS = 5, LIMBS = 8, SERIES_TERMS = 45, LEAST_SIGNIFICANT_DIGITS = 16 };

/* Two's complement, least significant limb first. */
typedef struct {
    uint64_t limb[LIMBS];
} fixed;

static const fixed LN_2 = {
    {0xE7B876206DEBAC98, 0x8A0D175B8BAAFA2B, 0x40F343267298B62D, 0xC9E3B39803F2F6AF, 0xB17217F7D1CF79AB}};
static const fixed LOG2_10 = {{0x19943F7A77547CE8, 0x46DAB2020B9E1674, 0x65B157F8DECEB53A, 0x24AFDBFD36BF6D33,
                               0x5269E12F346E2BF9, 0x0000000000000003}};
static const fixed LOG10_2 = {
    {0x943516C0C8CFD5E8, 0xC52F37935BE631E5, 0x13569862A1E8F9A4, 0x47C4ACD605BE48BC, 0x4D104D427DE7FBCC}};
/* 2^-160: lifts a result that lies exactly on a boundary, but was computed just short of it. */
static const fixed NUDGE = {{0, 0, 1ULL << 32}};

static fixed whole(uint128 a) { return (fixed){{[FRACTION_LIMBS] = (uint64_t)a, (uint64_t)(a >> 64)}}; }

static uint128 whole_part(fixed a) {
    return (uint128)a.limb[FRACTION_LIMBS + 1] << 64 | a.limb[FRACTION_LIMBS];
}

static bool below_zero(fixed a) { return a.limb[LIMBS - 1] >> 63; }

/* a + b, or a - b. */
static fixed add(fixed a, bool subtract, fixed b) {
    uint128 carry = subtract;
    for (uint32_t i = 0; i < LIMBS; i++) {
        carry += (uint128)a.limb[i] + choose(subtract, ~b.limb[i], b.limb[i]);
        a.limb[i] = (uint64_t)carry;
        carry >>= 64;
    }
    return a;
}

/* Neither factor may be negative. */
static fixed multiply(fixed a, fixed b) {
    uint64_t product[2 * LIMBS] = {0};
    for (uint32_t i = 0; i < LIMBS; i++) {
        uint128 carry = 0;
        for (uint32_t j = 0; j < LIMBS; j++) {
            carry += (uint128)a.limb[i] * b.limb[j] + product[i + j];
            product[i + j] = (uint64_t)carry;
            carry >>= 64;
        }
        product[i + LIMBS] = (uint64_t)carry;
    }
    for (uint32_t i = 0; i < LIMBS; i++) a.limb[i] = product[FRACTION_LIMBS + i];
    return a;
}

static fixed divide(fixed a, uint64_t divisor) {
    uint128 rest = 0;
    for (uint32_t i = LIMBS; i-- > 0;) {
        rest = rest << 64 | a.limb[i];
        a.limb[i] = (uint64_t)(rest / divisor);
        rest %= divisor;
    }
    return a;
}

/* Squaring a number in [1, 2) doubles its logarithm, which brings the next bit before the point. */
static fixed log2_of(uint128 size) {
    uint32_t top = top_bit(size);
    uint128 fraction = size << 1 << (127 - top);
    fixed x = {{[FRACTION_LIMBS - 2] = (uint64_t)fraction, (uint64_t)(fraction >> 64), 1}};
    fixed result = whole(top);
    for (uint32_t bit = 64 * FRACTION_LIMBS; bit-- > 0;) {
        x = multiply(x, x);
        uint64_t two = x.limb[FRACTION_LIMBS] >> 1;
        result.limb[bit / 64] |= two << (bit % 64);
        for (uint32_t i = 0; i <= FRACTION_LIMBS; i++)
            x.limb[i] = choose(two, x.limb[i] >> 1 | x.limb[i + 1] << 63, x.limb[i]);
    }
    return result;
}

/* The integer nearest to 2^a, or at least DECIMAL_LIMIT. */
static uint128 nearest_power_of_two(fixed a) {
    fixed quadrupled = add(a, false, whole(2)); /* two bits more than the answer, for results below 1 */
    uint128 twos = whole_part(quadrupled);
    bool tiny = below_zero(quadrupled);
    bool huge = !tiny & ((quadrupled.limb[LIMBS - 1] != 0) | (twos > 128));
    for (uint32_t i = FRACTION_LIMBS; i < LIMBS; i++) a.limb[i] = 0;
    fixed x = multiply(a, LN_2);
    fixed series = whole(1);
    for (uint32_t n = SERIES_TERMS; n > 0; n--) series = add(whole(1), false, divide(multiply(series, x), n));
    series = multiply(add(series, false, NUDGE), whole((uint128)1 << (twos % 129 / 2)));
    series = multiply(series, whole((uint128)1 << ((twos % 129 + 1) / 2)));
    uint128 nearest = whole_part(divide(add(series, false, whole(2)), 4));
    return choose128(huge, DECIMAL_LIMIT, choose128(tiny, 0, nearest));
}

/* PostgreSQL gives a small whole exponent 16 places, and any other about 16 significant digits. */
static uint32_t power_scale(op_decimal base, op_decimal exponent, bool small_whole, bool shrinks,
                            fixed twos) {
    fixed tens = add(multiply(twos, LOG10_2), false, NUDGE);
    bool far = (tens.limb[LIMBS - 1] != 0) | (whole_part(tens) > 100);
    uint32_t decades = (uint32_t)choose(far, 100, tens.limb[FRACTION_LIMBS]);
    uint64_t places =
        choose(shrinks, LEAST_SIGNIFICANT_DIGITS + decades, excess(LEAST_SIGNIFICANT_DIGITS, decades));
    int64_t usual = larger((int64_t)places, common_scale(base, exponent));
    int64_t fixed_places = larger(LEAST_SIGNIFICANT_DIGITS, base.scale);
    return (uint32_t)choose(small_whole, fixed_places,
                            choose(base.coefficient == 0, LEAST_SIGNIFICANT_DIGITS, usual));
}

op_status decimal_pow(op_decimal base, op_decimal exponent, op_decimal *out) {
    uint128 times = size_of(exponent) / POWER_OF_TEN[exponent.scale];
    bool is_whole = size_of(exponent) % POWER_OF_TEN[exponent.scale] == 0;
    bool zero = base.coefficient == 0;
    if ((zero & is_negative(exponent)) | (is_negative(base) & !is_whole)) return OP_INVALID_POWER;

    /* Zero goes through as one, and is put right at the end. */
    uint128 size = choose128(zero, POWER_OF_TEN[base.scale], size_of(base));
    fixed logarithm = add(log2_of(size), true, multiply(whole(base.scale), LOG2_10));
    bool shrinks = below_zero(logarithm) != is_negative(exponent);
    fixed twos = multiply(add(whole(0), below_zero(logarithm), logarithm), whole(size_of(exponent)));
    for (int32_t i = 0; i < exponent.scale; i++) twos = divide(twos, 10);

    bool small_whole = is_whole & (times <= (uint128)INT32_MAX + is_negative(exponent));
    uint32_t scale = power_scale(base, exponent, small_whole, shrinks, twos);
    if (scale > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    uint128 result = nearest_power_of_two(add(multiply(whole(scale), LOG2_10), shrinks, twos));
    result = choose128(zero & (exponent.coefficient != 0), 0, result);
    return make_decimal(is_negative(base) & (times % 2 == 1), result, scale, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
