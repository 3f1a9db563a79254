/* Variances and standard deviations. Beside the sum of the values, their aggregates keep `squares`:

     squares = TYPE_squares_start(first value)
     squares = TYPE_squares_step(squares, sum, count, value)    the sum and the count include the value
     TYPE_var_pop(squares, sum, count), or TYPE_var_samp
     float8_sqrt or decimal_deviation of that, for a standard deviation

   For decimals that is the sum of the squares, which is exact. For floats it is the sum of the squared
   distances from the mean, updated by Youngs and Cramer's formula as in PostgreSQL, so that the two round
   alike. */
#include "decimal.h"
#include "floats.h"

op_status decimal_sub(op_decimal a, op_decimal b, op_decimal *out);
op_status decimal_mul(op_decimal a, op_decimal b, op_decimal *out);

op_status float8_squares_start(double value, double *out) {
    return give(choose_double(is_nan(value) | is_infinite(value), NAN, 0), out);
}

op_status float8_squares_step(double squares, double sum, int64_t count, double value, double *out) {
    double n = (double)count;
    double distance = value * n - sum;
    double grown = squares + distance * distance / (n * (n - 1));
    if (is_infinite(grown) & !is_infinite(sum)) return OP_OVERFLOW;
    return give(choose_double(is_infinite(sum), NAN, grown), out);
}

op_status float8_var_pop(double squares, double sum, int64_t count, double *out) {
    (void)sum;
    if (count < 1) return OP_NULL;
    return give(squares / (double)count, out);
}

op_status float8_var_samp(double squares, double sum, int64_t count, double *out) {
    (void)sum;
    if (count < 2) return OP_NULL;
    return give(squares / ((double)count - 1), out);
}

op_status decimal_squares_start(op_decimal value, op_decimal *out) { return decimal_mul(value, value, out); }

op_status decimal_squares_step(op_decimal squares, op_decimal sum, int64_t count, op_decimal value,
                               op_decimal *out) {
    (void)sum;
    (void)count;
    op_status status = decimal_mul(value, value, out);
    return status == OP_OK ? decimal_add(squares, *out, out) : status;
}

/* (count * squares - sum^2) / (count * (count - lost)), and a plain 0 if all the values are equal. */
static op_status variance(op_decimal squares, op_decimal sum, int64_t count, uint32_t lost, op_decimal *out) {
    if (count <= lost) return OP_NULL;
    op_decimal spread = {0};
    op_decimal squared_sum = {0};
    op_status status = decimal_mul(squares, (op_decimal){count, 0}, &spread);
    if (status == OP_OK) status = decimal_mul(sum, sum, &squared_sum);
    if (status == OP_OK) status = decimal_sub(spread, squared_sum, &spread);
    if (status != OP_OK) return status;
    bool varies = spread.coefficient > 0;
    op_decimal divisor = {(__int128)((uint128)count * ((uint64_t)count - lost)), 0};
    spread.coefficient = (__int128)choose128(varies, spread.coefficient, 0);
    divisor.coefficient = (__int128)choose128(varies, divisor.coefficient, 1);
    status = decimal_div(spread, divisor, out);
    out->scale = (int32_t)choose(varies, out->scale, 0);
    return status;
}

op_status decimal_var_pop(op_decimal squares, op_decimal sum, int64_t count, op_decimal *out) {
    return variance(squares, sum, count, 0, out);
}

op_status decimal_var_samp(op_decimal squares, op_decimal sum, int64_t count, op_decimal *out) {
    return variance(squares, sum, count, 1, out);
}

static bool is_below(wide a, wide b) { return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low)); }

/* The square root, rounded to a scale that is no smaller than a's. Its bits are tried from the top. */
static op_status square_root(op_decimal a, uint32_t scale, op_decimal *out) {
    if (is_negative(a)) return OP_INVALID_POWER;
    /* The coefficient gains up to 76 digits, in two steps. Its root still has at most 38. */
    uint32_t shift = 2 * scale - (uint32_t)a.scale;
    uint32_t first = excess(shift, OP_DECIMAL_DIGITS);
    wide square = wide_multiply(size_of(a) * POWER_OF_TEN[first], POWER_OF_TEN[shift - first]);
    uint128 root = 0;
    for (uint128 bit = (uint128)1 << 126; bit > 0; bit /= 2)
        root |= choose128(is_below(square, wide_multiply(root | bit, root | bit)), 0, bit);
    root += is_below(wide_multiply(root, root + 1), square);
    *out = (op_decimal){(__int128)root, (int32_t)scale};
    return OP_OK;
}

/* A standard deviation has the scale of its variance. */
op_status decimal_deviation(op_decimal a, op_decimal *out) { return square_root(a, (uint32_t)a.scale, out); }

/* PostgreSQL gives 15 places to the root of 1 to 9999, and two fewer for each further group of four digits.
 */
op_status decimal_sqrt(op_decimal a, op_decimal *out) {
    uint32_t digits = count_digits(size_of(a));
    uint32_t group = (uint32_t)choose(digits == 0, 40, 39 + digits - (uint32_t)a.scale) / 4;
    return square_root(a, (uint32_t)larger(excess(35, 2 * group), a.scale), out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
