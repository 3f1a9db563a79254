/* floor, ceil, trunc and sign, and round of floats. PostgreSQL takes integers and reals as double precision
 * here. */
#include "decimal.h"
#include "floats.h"

/* Drops the fraction, and if there was one and `outwards` says so, moves one away from zero. */
static op_status whole(op_decimal a, bool outwards, op_decimal *out) {
    uint128 unit = POWER_OF_TEN[a.scale];
    uint128 size = (size_of(a) + choose128(outwards, unit - 1, 0)) / unit;
    *out = (op_decimal){with_sign(is_negative(a), size), 0};
    return OP_OK;
}

op_status decimal_floor(op_decimal a, op_decimal *out) { return whole(a, is_negative(a), out); }

op_status decimal_ceil(op_decimal a, op_decimal *out) { return whole(a, !is_negative(a), out); }

/* trunc(a, places). A negative count cuts to tens, hundreds and so on. */
op_status decimal_trunc(op_decimal a, int32_t places, op_decimal *out) {
    if (places > OP_DECIMAL_DIGITS) return OP_OVERFLOW;
    uint32_t scale = (uint32_t)larger(places, 0);
    uint128 kept =
        size_of(a) / POWER_OF_TEN[smaller(larger((int64_t)a.scale - places, 0), OP_DECIMAL_DIGITS)];
    uint32_t zeros =
        excess(scale, a.scale) + (uint32_t)smaller(larger(-(int64_t)places, 0), OP_DECIMAL_DIGITS);
    if (kept >= POWER_OF_TEN[OP_DECIMAL_DIGITS - zeros]) return OP_OVERFLOW;
    return make_decimal(is_negative(a), kept * POWER_OF_TEN[zeros], scale, out);
}

op_status decimal_sign(op_decimal a, op_decimal *out) {
    *out = (op_decimal){with_sign(is_negative(a), a.coefficient != 0), 0};
    return OP_OK;
}

op_status float8_floor(double a, double *out) { return give(floor(a), out); }

op_status float8_ceil(double a, double *out) { return give(ceil(a), out); }

op_status float8_trunc(double a, double *out) { return give(trunc(a), out); }

/* Unlike a decimal, a half goes to the even neighbour. */
op_status float8_round(double a, double *out) { return give(rint(a), out); }

/* The sign of NaN is 0. */
op_status float8_sign(double a, double *out) {
    return give(choose_double(a > 0, 1, choose_double(a < 0, -1, 0)), out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
