/* Floats from and to text. The C library does the converting, so no engine follows the digits. */
#include "server.h"

#include <errno.h>
#include <float.h>
#include <math.h>

#include "utils/float.h"

static const char SPACES[] = " \t\n\r\f\v";
enum { LONGEST_NUMBER = 64, SMALLEST_PLAIN_EXPONENT = -4 };

static double read_number(const char *at, char **end, bool is_float4) {
    return is_float4 ? strtof(at, end) : strtod(at, end);
}

/* With no `rest` to point at what follows the number, nothing may follow it. */
static double read_float(char *at, char **rest, bool is_float4) {
    char *end;
    errno = 0;
    double value = read_number(at, &end, is_float4);
    if (end == at) op_pg_fail("22P02");
    if ((errno == ERANGE) & ((value == 0) | (fabs(value) == INFINITY))) op_pg_fail("22003");
    end += strspn(end, SPACES);
    if (rest != NULL) *rest = end;
    if ((rest == NULL) & (*end != 0)) op_pg_fail("22P02");
    return value;
}

Datum float4in(PG_FUNCTION_ARGS) { PG_RETURN_FLOAT4((float)read_float(PG_GETARG_CSTRING(0), NULL, true)); }
Datum float8in(PG_FUNCTION_ARGS) { PG_RETURN_FLOAT8(read_float(PG_GETARG_CSTRING(0), NULL, false)); }

#if PG_VERSION_NUM >= 160000
float4 float4in_internal(char *at, char **rest, const char *type, const char *whole, struct Node *context) {
    return (float)read_float(at, rest, true);
}

float8 float8in_internal(char *at, char **rest, const char *type, const char *whole, struct Node *context) {
    return read_float(at, rest, false);
}
#else
float8 float8in_internal(char *at, char **rest, const char *type, const char *whole) {
    return read_float(at, rest, false);
}
#endif

/* The number digits * 10^exponent. */
typedef struct {
    long long digits;
    int exponent;
} scientific;

static scientific rounded(double size, int count) {
    char spelled[LONGEST_NUMBER];
    snprintf(spelled, sizeof spelled, "%#.*e", count - 1, size);
    /* The first digit moves onto the point, as from "1.25e+03" to "125e+03". */
    spelled[1] = spelled[0];
    return (scientific){atoll(spelled + 1), atoi(spelled + count + 2) - (count - 1)};
}

/* The server never writes a number that lies halfway between two floats, such as 1e23. So numbers a little
   above and a little below must be read back as this float too. */
static bool stands_for(scientific number, double size, bool is_float4) {
    char above[LONGEST_NUMBER], below[LONGEST_NUMBER];
    snprintf(above, sizeof above, "%lld.000000000000000000000000000001e%d", number.digits, number.exponent);
    snprintf(below, sizeof below, "%lld.999999999999999999999999999999e%d", number.digits - 1,
             number.exponent);
    return (read_number(above, NULL, is_float4) == size) & (read_number(below, NULL, is_float4) == size);
}

/* Seventeen digits are always enough. */
static scientific shortest(double size, bool is_float4) {
    for (int count = 1;; count++) {
        scientific number = rounded(size, count);
        if (stands_for(number, size, is_float4)) return number;
        /* Floats lie twice as far apart above a power of two as below it, so a farther number may do. */
        number.digits++;
        if (stands_for(number, size, is_float4)) return number;
    }
}

static char *spelled_float(double value, bool is_float4) {
    if (isnan(value)) return pstrdup("NaN");
    const char *sign = signbit(value) ? "-" : "";
    if (isinf(value)) return psprintf("%sInfinity", sign);
    if (value == 0) return psprintf("%s0", sign);
    scientific number = shortest(fabs(value), is_float4);
    char *digits = psprintf("%lld", number.digits);
    int count = (int)strlen(digits), whole_digits = count + number.exponent;
    if ((whole_digits <= SMALLEST_PLAIN_EXPONENT) | (whole_digits > (is_float4 ? FLT_DIG : DBL_DIG)))
        return psprintf("%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "", digits + 1,
                        whole_digits - 1);
    if (whole_digits <= 0) return psprintf("%s0.%0*lld", sign, -number.exponent, number.digits);
    if (whole_digits >= count) return psprintf("%s%s%.*d", sign, digits, number.exponent, 0);
    return psprintf("%s%.*s.%s", sign, whole_digits, digits, digits + whole_digits);
}

char *float8out_internal(float8 value) { return spelled_float(value, false); }
Datum float4out(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(spelled_float(PG_GETARG_FLOAT4(0), true)); }
Datum float8out(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(spelled_float(PG_GETARG_FLOAT8(0), false)); }
