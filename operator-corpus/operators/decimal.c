/* decimal: PostgreSQL's numeric, with its result scales and its rounding (halves away from zero).
   A result that needs more than 38 digits, or a scale above 38, is OP_OVERFLOW. */
#include "decimal.h"

/* The coefficient at a scale that is no smaller, or +-10^38 if it is beyond that. */
static __int128 saturated(op_decimal a, uint32_t scale) {
    uint32_t shift = scale - (uint32_t)a.scale;
    if (shift == 0) return a.coefficient;
    uint128 size = size_of(a);
    bool fits = size < POWER_OF_TEN[OP_DECIMAL_DIGITS - shift];
    return with_sign(is_negative(a), choose128(fits, size * POWER_OF_TEN[shift], DECIMAL_LIMIT));
}

static op_order compare(op_decimal a, op_decimal b) {
    __int128 left = saturated(a, common_scale(a, b));
    __int128 right = saturated(b, common_scale(a, b));
    return order_of(left<right, left> right);
}

op_status decimal_eq(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) == 0, out); }
op_status decimal_ne(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) != 0, out); }
op_status decimal_lt(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) < 0, out); }
op_status decimal_le(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) <= 0, out); }
op_status decimal_gt(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) > 0, out); }
op_status decimal_ge(op_decimal a, op_decimal b, bool *out) { return answer(compare(a, b) >= 0, out); }

op_status decimal_cmp(op_decimal a, op_decimal b, op_order *out) {
    *out = compare(a, b);
    return OP_OK;
}

static op_decimal choose_decimal(bool condition, op_decimal yes, op_decimal no) {
    return (op_decimal){(__int128)choose128(condition, yes.coefficient, no.coefficient),
                        (int32_t)choose(condition, yes.scale, no.scale)};
}

op_status decimal_min(op_decimal a, op_decimal b, op_decimal *out) {
    *out = choose_decimal(compare(a, b) < 0, a, b);
    return OP_OK;
}

op_status decimal_max(op_decimal a, op_decimal b, op_decimal *out) {
    *out = choose_decimal(compare(a, b) > 0, a, b);
    return OP_OK;
}

static op_decimal negated(op_decimal a) { return (op_decimal){(__int128)-(uint128)a.coefficient, a.scale}; }

op_status decimal_neg(op_decimal a, op_decimal *out) {
    *out = negated(a);
    return OP_OK;
}

op_status decimal_abs(op_decimal a, op_decimal *out) {
    *out = (op_decimal){(__int128)size_of(a), a.scale};
    return OP_OK;
}

op_status decimal_add(op_decimal a, op_decimal b, op_decimal *out) {
    uint32_t scale = common_scale(a, b);
    uint32_t shift_a = scale - (uint32_t)a.scale;
    uint32_t shift_b = scale - (uint32_t)b.scale;
    /* At the common scale one term may reach twice the limit, and the other still bring the sum back. */
    if ((size_of(a) >= 2 * POWER_OF_TEN[OP_DECIMAL_DIGITS - shift_a]) |
        (size_of(b) >= 2 * POWER_OF_TEN[OP_DECIMAL_DIGITS - shift_b]))
        return OP_OVERFLOW;
    uint128 x = size_of(a) * POWER_OF_TEN[shift_a];
    uint128 y = size_of(b) * POWER_OF_TEN[shift_b];
    uint128 size = choose128(is_negative(a) == is_negative(b), x + y, choose128(x > y, x - y, y - x));
    return make_decimal(choose(x > y, is_negative(a), is_negative(b)), size, scale, out);
}

op_status decimal_sub(op_decimal a, op_decimal b, op_decimal *out) { return decimal_add(a, negated(b), out); }

op_status decimal_mul(op_decimal a, op_decimal b, op_decimal *out) {
    uint32_t scale = (uint32_t)a.scale + (uint32_t)b.scale;
    bool negative = is_negative(a) != is_negative(b);
    if (scale > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    /* Factors under 2^63 cannot overflow, which keeps the product out of most paths' constraints. */
    if ((size_of(a) | size_of(b)) >> 63 == 0) {
        *out = (op_decimal){with_sign(negative, size_of(a) * size_of(b)), (int32_t)scale};
        return OP_OK;
    }
    wide product = wide_multiply(size_of(a), size_of(b));
    if (product.high != 0) return OP_OVERFLOW;
    return make_decimal(negative, product.low, scale, out);
}

/* PostgreSQL writes a number in groups of four digits either side of the point, and takes a quotient's
   scale from the leading groups. `place` is 10 for the group just before the point, which is zero's. */
typedef struct {
    uint32_t place;
    uint32_t value;
} group;

static group leading_group(op_decimal a) {
    uint32_t digits = count_digits(size_of(a));
    uint32_t position = (uint32_t)choose(digits == 0, 40, 39 + digits - (uint32_t)a.scale);
    uint32_t width = position % 4 + 1;
    uint128 padded = size_of(a) * POWER_OF_TEN[excess(width, digits)];
    return (group){position / 4, (uint32_t)(padded / POWER_OF_TEN[excess(digits, width)])};
}

/* Enough for 16 significant digits, and no less than either argument's. */
static uint32_t quotient_scale(op_decimal a, op_decimal b) {
    group top = leading_group(a);
    group bottom = leading_group(b);
    uint32_t scale = 4 * excess(4 + bottom.place + (top.value <= bottom.value), top.place);
    return (uint32_t)larger(scale, common_scale(a, b));
}

op_status decimal_div(op_decimal a, op_decimal b, op_decimal *out) {
    if (b.coefficient == 0) return OP_DIVISION_BY_ZERO;
    uint32_t scale = quotient_scale(a, b);
    if (scale > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    /* The dividend gains up to 76 digits, in two steps. */
    uint32_t shift = scale - (uint32_t)a.scale + (uint32_t)b.scale;
    uint32_t first = excess(shift, OP_DECIMAL_DIGITS);
    wide dividend = wide_multiply(size_of(a) * POWER_OF_TEN[first], POWER_OF_TEN[shift - first]);
    uint128 divisor = size_of(b);
    if ((size_of(a) >= POWER_OF_TEN[OP_DECIMAL_DIGITS - first]) | (dividend.high >= divisor))
        return OP_OVERFLOW;
    division exact = wide_divide(dividend, divisor);
    bool round_up = (2 * exact.remainder >= divisor) & (exact.quotient < DECIMAL_LIMIT);
    return make_decimal(is_negative(a) != is_negative(b), exact.quotient + round_up, scale, out);
}

op_status decimal_mod(op_decimal a, op_decimal b, op_decimal *out) {
    if (b.coefficient == 0) return OP_DIVISION_BY_ZERO;
    uint32_t scale = common_scale(a, b);
    wide dividend = wide_multiply(size_of(a), POWER_OF_TEN[scale - (uint32_t)a.scale]);
    /* A divisor that saturates is above the dividend either way. */
    uint128 divisor = size_of((op_decimal){saturated(b, scale), 0});
    dividend.high %= divisor;
    return make_decimal(is_negative(a), wide_divide(dividend, divisor).remainder, scale, out);
}

/* round(a, places). A negative count rounds to tens, hundreds and so on. */
op_status decimal_round(op_decimal a, int32_t places, op_decimal *out) {
    if (places > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    uint32_t scale = (uint32_t)larger(places, 0);
    int64_t dropped = larger((int64_t)a.scale - places, 0);
    uint128 unit = POWER_OF_TEN[smaller(dropped, OP_DECIMAL_DIGITS)];
    uint128 kept = choose128(dropped > OP_DECIMAL_DIGITS, 0, (size_of(a) + unit / 2) / unit);
    uint32_t zeros =
        excess(scale, a.scale) + (uint32_t)smaller(larger(-(int64_t)places, 0), OP_DECIMAL_DIGITS);
    if (kept >= POWER_OF_TEN[OP_DECIMAL_DIGITS - zeros]) return OP_OVERFLOW;
    return make_decimal(is_negative(a), kept * POWER_OF_TEN[zeros], scale, out);
}

/* The cast to numeric(precision, scale). */
op_status decimal_fit(op_decimal a, int32_t precision, int32_t scale, op_decimal *out) {
    if ((scale < 0) | (precision < 1)) return OP_INVALID_ARGUMENT;
    op_status status = decimal_round(a, scale, out);
    if (status != OP_OK) return status;
    if (size_of(*out) >= POWER_OF_TEN[smaller(precision, OP_DECIMAL_DIGITS)]) return OP_OVERFLOW;
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
