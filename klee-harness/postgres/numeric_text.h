/* The part of numeric.c that reads and writes text. A path shows how long each part of a number is, but not
   its digits. */

static const char SPACES[] = " \t\n\r\f\v";
static const char DIGITS[] = "0123456789";
/* No exponent with more digits leaves a number that fits. */
enum { LONGEST_EXPONENT = 9 };

/* Returns whether it was a minus. */
static bool skip_sign(const char **at) {
    bool is_minus = **at == '-';
    *at += is_minus | (**at == '+');
    return is_minus;
}

/* Appends the digits at `*at` to a number, and returns how many there were. A number that grows too large
   stays at the limit. */
static size_t read_digits(const char **at, uint128 *number) {
    size_t count = strspn(*at, DIGITS);
    for (size_t i = 0; i < count; i++)
        *number = choose128(*number < DECIMAL_LIMIT / 10, *number * 10 + ((*at)[i] - '0'), DECIMAL_LIMIT);
    *at += count;
    return count;
}

static int64_t read_exponent(const char **at) {
    if ((**at | 0x20) != 'e') return 0;
    ++*at;
    bool is_minus = skip_sign(at);
    uint128 size = 0;
    if (read_digits(at, &size) == 0) op_pg_fail("22P02");
    if (size >= POWER_OF_TEN[LONGEST_EXPONENT]) op_pg_require(OP_OVERFLOW);
    return (int64_t)with_sign(is_minus, size);
}

/* A type modifier is numeric(precision, scale) in one word, plus the size of a header. */
static op_decimal modified(op_decimal value, int32_t modifier) {
    if (modifier < VARHDRSZ) return value;
    int32_t precision = (modifier - VARHDRSZ) >> 16, scale = (modifier - VARHDRSZ) & 0xFFFF;
    op_pg_require(decimal_fit(value, precision, scale, &value));
    return value;
}

Datum numeric_in(PG_FUNCTION_ARGS) {
    const char *at = PG_GETARG_CSTRING(0);
    at += strspn(at, SPACES);
    bool is_minus = skip_sign(&at);
    if ((strncasecmp(at, "nan", 3) == 0) | (strncasecmp(at, "inf", 3) == 0)) op_pg_require(OP_NOT_SUPPORTED);
    uint128 size = 0;
    size_t whole_digits = read_digits(&at, &size);
    at += *at == '.';
    size_t decimals = read_digits(&at, &size);
    if (whole_digits + decimals == 0) op_pg_fail("22P02");
    int64_t scale = (int64_t)decimals - read_exponent(&at);
    if (at[strspn(at, SPACES)] != 0) op_pg_fail("22P02");
    int64_t zeros = larger(-scale, 0);
    if (larger(scale, zeros) > OP_DECIMAL_DIGITS) op_pg_require(OP_OVERFLOW);
    if (size >= POWER_OF_TEN[OP_DECIMAL_DIGITS - zeros]) op_pg_require(OP_OVERFLOW);
    op_decimal value = {with_sign(is_minus, size * POWER_OF_TEN[zeros]), (int32_t)larger(scale, 0)};
    return op_pg_numeric_argument(modified(value, PG_GETARG_INT32(2)));
}

Datum numeric_out(PG_FUNCTION_ARGS) {
    op_decimal value = ARGUMENT(0);
    int digits = (int)larger(count_digits(size_of(value)), value.scale + 1);
    int length = is_negative(value) + digits + (value.scale > 0);
    char *spelled = palloc0(length + 1), *at = spelled + length;
    /* The first digit overwrites this, unless the number is negative. */
    spelled[0] = '-';
    uint128 rest = size_of(value);
    for (int written = 0; written < digits; written++) {
        if ((written == value.scale) & (written > 0)) *--at = '.';
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    }
    PG_RETURN_CSTRING(spelled);
}
