/* Functions of floats that take a pointer. The C library itself reads a float from text, but from a copy, so
   that it cannot read beyond the operator's object. An engine knows neither the value nor where it ended. */
#include <stdlib.h>

#include "numbers.h"

/* The copy lies on the stack. */
enum { LONGEST_FLOAT = OP_TEXT_MAX + 1 };

/* "-0x1.8p+3", "infinity" and "nan(a_1)" are all floats. */
static bool may_be_in_float(uint8_t byte) {
    bool is_digit = (uint8_t)(byte - '0') < 10, is_letter = (uint8_t)((byte | 0x20) - 'a') < 26;
    return is_digit | is_letter | (byte == '.') | (byte == '+') | (byte == '-') | (byte == '(') |
           (byte == ')') | (byte == '_');
}

size_t opr_float_extent(opr_span text, bool *is_open) {
    bool is_blank = true;
    size_t size = 0;
    for (*is_open = true; size < text.size && size < LONGEST_FLOAT && !opr_known(!*is_open); size++) {
        is_blank &= opr_is_space(text.bytes[size]);
        *is_open &= is_blank | may_be_in_float(text.bytes[size]);
    }
    return size;
}

char *opr_terminated(char *to, const uint8_t *bytes, size_t size) {
    __builtin_memcpy(to, bytes, size);
    to[size] = 0;
    return to;
}

/* `value` points to a float, a double or a long double, and `value_size` says which. */
static void convert(uint32_t site, const opr_object *object, const opr_object *end_object,
                    const uint8_t *text, const uint8_t **end, void *value, size_t value_size) {
    opr_span rest = opr_rest_of(site, object, text);
    bool is_open;
    size_t size = opr_float_extent(rest, &is_open);
    char *copy = opr_terminated(__builtin_alloca(size + 1), rest.bytes, size), *stop;
    if (value_size == sizeof(float))
        *(float *)value = strtof(copy, &stop);
    else if (value_size == sizeof(double))
        *(double *)value = strtod(copy, &stop);
    else
        *(long double *)value = strtold(copy, &stop);
    /* The remainder changes nothing, but tells an engine that the end lies within the text. */
    uint64_t used = (uint32_t)(stop - copy) % (size + 1);
    opr_check_text_set(site, object, rest, used + 1);
    uint32_t fault = size < rest.size ? OPR_STACK_OVERFLOW : opr_blame(object, OPR_BAD_READ);
    opr_check(site, !is_open | (used < size), fault);
    if (end != NULL) opr_store_pointer(site, end_object, end, rest.bytes + used);
}

float opr_model_strtof(uint32_t site, opr_object *object, opr_object *end_object, const uint8_t *text,
                       const uint8_t **end) {
    float value;
    convert(site, object, end_object, text, end, &value, sizeof value);
    return value;
}

double opr_model_strtod(uint32_t site, opr_object *object, opr_object *end_object, const uint8_t *text,
                        const uint8_t **end) {
    double value;
    convert(site, object, end_object, text, end, &value, sizeof value);
    return value;
}

long double opr_model_strtold(uint32_t site, opr_object *object, opr_object *end_object, const uint8_t *text,
                              const uint8_t **end) {
    long double value;
    convert(site, object, end_object, text, end, &value, sizeof value);
    return value;
}

double opr_model_atof(uint32_t site, opr_object *object, const uint8_t *text) {
    double value;
    convert(site, object, NULL, text, NULL, &value, sizeof value);
    return value;
}

typedef union {
    double number;
    uint64_t bits;
} float_bits;

static double choose_float(bool condition, double if_true, double if_false) {
    return (float_bits){.bits =
                            opr_choose(condition, (float_bits){if_true}.bits, (float_bits){if_false}.bits)}
        .number;
}

static double split_whole(double value, double *whole) {
    *whole = __builtin_trunc(value);
    return __builtin_copysign(choose_float(*whole == value, 0, value - *whole), value);
}

double opr_model_modf(uint32_t site, opr_object *object, double value, double *whole) {
    opr_check_write(site, object, whole, sizeof *whole);
    return split_whole(value, whole);
}

float opr_model_modff(uint32_t site, opr_object *object, float value, float *whole) {
    opr_check_write(site, object, whole, sizeof *whole);
    double wide, fraction = split_whole(value, &wide);
    *whole = (float)wide;
    return (float)fraction;
}

enum { FRACTION_BITS = 52, EXPONENT_MASK = 0x7FF, EXPONENT_OF_HALF = 0x3FE, SUBNORMAL_SHIFT = 64 };

static int64_t exponent_field(float_bits value) { return value.bits >> FRACTION_BITS & EXPONENT_MASK; }

double opr_model_frexp(uint32_t site, opr_object *object, double value, int *exponent) {
    opr_check_write(site, object, exponent, sizeof *exponent);
    bool is_subnormal = exponent_field((float_bits){value}) == 0;
    float_bits normal = {choose_float(is_subnormal, value * 0x1p64, value)};
    int64_t field = exponent_field(normal), power = field - EXPONENT_OF_HALF;
    bool stays = (field == 0) | (field == EXPONENT_MASK);
    *exponent = (int)opr_select(stays, 0, power - opr_select(is_subnormal, SUBNORMAL_SHIFT, 0));
    normal.bits -= (uint64_t)power << FRACTION_BITS;
    return choose_float(stays, value, normal.number);
}

float opr_model_frexpf(uint32_t site, opr_object *object, float value, int *exponent) {
    return (float)opr_model_frexp(site, object, value, exponent);
}
