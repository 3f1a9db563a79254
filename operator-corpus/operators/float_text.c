/* Casts of floats to text, as under a positive extra_float_digits: the fewest digits that lie strictly
   between the midpoints to the two neighbouring floats, and of those the nearest.

   The float and both midpoints are scaled by one power of ten, exactly, into integers of up to 19 digits.
   Then as many last digits are dropped as leave a number between the midpoints. */
#include "decimal.h"
#include "floats.h"
#include "spelling.h"

/* Scaling a double multiplies and divides by up to 2^750 and 5^325, in steps that fit one word. */
enum { WORDS = 13, STEPS = 13, TWOS_PER_STEP = 63, FIVES_PER_STEP = 27, MOST_DIGITS = 19 };

typedef struct {
    uint64_t whole;
    bool is_exact;
} scaled;

/* The next step's share of 2^twos * 5^fives. If neither count is 0, both are small. */
static uint64_t take_factor(uint32_t *twos, uint32_t *fives) {
    uint32_t shift = (uint32_t)smaller(*twos, TWOS_PER_STEP) & 63;
    uint32_t power = (uint32_t)smaller(*fives, FIVES_PER_STEP) & 31;
    *twos -= shift;
    *fives -= power;
    return (uint64_t)(POWER_OF_TEN[power] >> power) << shift;
}

/* number * 2^twos * 5^fives, rounded down. */
static scaled scale_by(uint64_t number, int32_t twos, int32_t fives) {
    uint64_t words[WORDS] = {number};
    uint32_t twos_left = (uint32_t)larger(twos, 0);
    uint32_t fives_left = (uint32_t)larger(fives, 0);
    for (uint32_t step = 0; step < STEPS; step++) {
        uint64_t factor = take_factor(&twos_left, &fives_left);
        uint128 carry = 0;
        for (uint32_t i = 0; (i < WORDS) & (i <= step + 1); i++) {
            carry = (uint128)words[i] * factor + (carry >> 64);
            words[i] = (uint64_t)carry;
        }
    }
    twos_left = (uint32_t)magnitude(smaller(twos, 0));
    fives_left = (uint32_t)magnitude(smaller(fives, 0));
    bool is_exact = true;
    for (uint32_t step = 0; step < STEPS; step++) {
        uint64_t divisor = take_factor(&twos_left, &fives_left);
        uint64_t rest = 0;
        for (uint32_t i = WORDS; i > 0; i--) {
            uint128 dividend = (uint128)rest << 64 | words[i - 1];
            uint64_t quotient = (uint64_t)(dividend / divisor);
            words[i - 1] = quotient;
            rest = (uint64_t)dividend - quotient * divisor;
        }
        is_exact &= rest == 0;
    }
    return (scaled){words[0], is_exact};
}

/* digits * 10^exponent. The exponent is in two's complement. */
typedef struct {
    uint64_t digits;
    uint32_t exponent;
} short_form;

/* For mantissa * 2^exponent. Below a power of two the floats lie twice as close. */
static short_form shortest(uint64_t mantissa, int32_t exponent, bool is_closer_below) {
    /* The unit is a quarter of the last bit. It is scaled to between 10 and 100: 78913 / 2^18 is log10(2). */
    uint32_t quarter = (uint32_t)exponent - 2;
    uint32_t tens = (uint32_t)((int32_t)(quarter * 78913) >> 18) - 1;
    int32_t twos = (int32_t)(quarter - tens);
    int32_t fives = (int32_t)(0 - tens);
    scaled low = scale_by(4 * mantissa - 2 + is_closer_below, twos, fives);
    scaled middle = scale_by(4 * mantissa, twos, fives);
    scaled high = scale_by(4 * mantissa + 2, twos, fives);
    short_form best = {0};
    for (uint32_t dropped = 1; dropped < MOST_DIGITS; dropped++) {
        uint64_t unit = (uint64_t)POWER_OF_TEN[dropped];
        uint64_t digits = middle.whole / unit;
        uint64_t rest = middle.whole % unit;
        bool stays_even = middle.is_exact & (digits % 2 == 0);
        digits += (rest > unit / 2) | ((rest == unit / 2) & !stays_even) | (digits == low.whole / unit);
        bool fits = (high.whole - high.is_exact) / unit > low.whole / unit;
        best = (short_form){choose(fits, digits, best.digits),
                            (uint32_t)choose(fits, tens + dropped, best.exponent)};
    }
    return best;
}

/* A float from 0.0001 to under 10^plain_digits has no exponent. */
static op_status spell(double a, short_form form, uint32_t plain_digits, op_text_buf *out) {
    spelling text = {0};
    bool is_number = !is_nan(a) & !is_infinite(a) & (a != 0);
    uint32_t count = count_digits(form.digits);
    uint32_t exponent = form.exponent + count - 1; /* of the first digit */
    bool is_plain = exponent + 4 < plain_digits + 4;
    bool is_small = (int32_t)exponent < 0;
    put(&text, !is_nan(a) & ((double_bits){a}.bits >> 63), '-');
    put_word(&text, is_nan(a), "NaN");
    put_word(&text, is_infinite(a), "Infinity");
    put(&text, a == 0, '0');

    uint32_t zeros_after = (uint32_t)choose(is_plain, larger((int32_t)form.exponent, 0), 0) & 15;
    uint64_t digits = form.digits * (uint64_t)POWER_OF_TEN[zeros_after];
    uint32_t decimals = (uint32_t)choose(is_plain, zeros_after - form.exponent, count - 1);
    /* The longest form has 17 digits after 0.000. */
    for (uint32_t places = 21; places > 0; places--) {
        uint128 unit = POWER_OF_TEN[places - 1];
        put(&text, is_number & (places == decimals), '.');
        put(&text, is_number & ((digits >= unit) | (places <= decimals + 1)),
            '0' + (uint64_t)(digits / unit % 10));
    }
    put(&text, is_number & !is_plain, 'e');
    put(&text, is_number & !is_plain, choose(is_small, '-', '+'));
    put_number(&text, is_number & !is_plain, (uint32_t)magnitude((int32_t)exponent), 100, 10);
    return spelled(&text, out);
}

/* `field` and `fraction` are IEEE's. The smallest float is 2^lowest. */
static short_form of_fields(uint32_t field, uint64_t fraction, uint32_t fraction_bits, int32_t lowest) {
    uint64_t mantissa = fraction | (uint64_t)(field != 0) << fraction_bits;
    uint32_t exponent = (uint32_t)lowest + field - (field != 0);
    return shortest(mantissa, (int32_t)exponent, (fraction == 0) & (field > 1));
}

op_status float8_to_text(double a, op_text_buf *out) {
    uint64_t bits = (double_bits){a}.bits;
    return spell(a, of_fields(bits >> 52 & 0x7FF, bits & ((1ULL << 52) - 1), 52, -1074), 15, out);
}

op_status float4_to_text(float a, op_text_buf *out) {
    uint32_t bits = (float_bits){a}.bits;
    return spell(a, of_fields(bits >> 23 & 0xFF, bits & ((1U << 23) - 1), 23, -149), 6, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
