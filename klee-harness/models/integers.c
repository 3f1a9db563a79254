/* strtol and its kin, which decide nothing about the text.

   Each byte moves a small machine on, whose states are truths and not places in the code. For " -12x":

       byte      ' '       '-'         '1'        '2'        'x'
       then      blank     after sign  in digits  in digits  none, and so it stays
       value     0         0           1          12         12

   The value and the end are formulas over all the bytes, and constrain them only where the operator looks. */
#include <errno.h>

#include "numbers.h"

enum { LARGEST_BASE = 36 };

/* LARGEST_BASE for a byte that is no digit. */
static uint8_t digit_value(uint8_t byte, uint64_t base) {
    uint8_t number = (uint8_t)(byte - '0'), letter = (uint8_t)((byte | 0x20) - 'a');
    /* Leaving letters out where they cannot count keeps the formula of a decimal number small. */
    if (base > 0 && base <= 10) return number;
    return (uint8_t)opr_choose(number < 10, number, opr_choose(letter < 26, letter + 10, LARGEST_BASE));
}

static void add_digit(opr_integer *number, bool counts, uint64_t digit, uint64_t radix) {
    uint64_t largest = UINT64_MAX / radix, before = number->magnitude;
    number->is_too_large |=
        counts & ((before > largest) | ((before == largest) & (digit > UINT64_MAX % radix)));
    number->magnitude = opr_choose(counts, before * radix + digit, before);
    number->has_digits |= counts;
}

opr_integer opr_read_integer(opr_span text, uint64_t start, uint64_t width, uint64_t base) {
    opr_integer number = {.looked = start};
    bool allows_prefix = base == 0 || base == 16;
    bool is_blank = false, is_after_sign = false, is_after_zero = false, wants_digit = false;
    uint64_t radix = base == 0 ? 10 : base, used = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (opr_known(i < start)) continue;
        is_blank |= i == start;
        uint8_t byte = text.bytes[i], digit = digit_value(byte, base);
        bool fits = used < width, is_first = fits & (is_blank | is_after_sign);
        bool is_digit = (is_first | (fits & wants_digit)) & (digit < radix);
        bool is_prefix = fits & is_after_zero & ((byte | 0x20) == 'x');
        add_digit(&number, is_digit, digit, radix);
        number.end = opr_choose(is_digit, i + 1, number.end);

        is_after_sign = is_blank & ((byte == '-') | (byte == '+'));
        number.is_negative |= is_blank & (byte == '-');
        is_blank &= opr_is_space(byte);
        is_after_zero = allows_prefix & is_first & (byte == '0');
        wants_digit = is_digit | is_prefix;
        if (base == 0) radix = opr_choose(is_prefix, 16, opr_choose(is_after_zero, 8, radix));
        used += is_after_sign | wants_digit;

        bool goes_on = is_blank | is_after_sign | wants_digit;
        number.looked = opr_choose(goes_on, i + 1, number.looked);
        if (opr_known(!goes_on & (i >= start))) break;
    }
    return number;
}

static void note_range(bool is_outside) { errno = (int)opr_select(is_outside, ERANGE, errno); }

static uint64_t with_sign(const opr_integer *number) {
    return opr_choose(number->is_negative, -number->magnitude, number->magnitude);
}

int64_t opr_as_signed(const opr_integer *number) {
    uint64_t limit = opr_choose(number->is_negative, (uint64_t)INT64_MIN, INT64_MAX);
    bool is_outside = number->is_too_large | (number->magnitude > limit);
    note_range(is_outside);
    return (int64_t)opr_choose(is_outside, limit, with_sign(number));
}

uint64_t opr_as_unsigned(const opr_integer *number) {
    note_range(number->is_too_large);
    return opr_choose(number->is_too_large, UINT64_MAX, with_sign(number));
}

static opr_integer convert(uint32_t site, const opr_object *object, const opr_object *end_object,
                           const uint8_t *text, const uint8_t **end, int base) {
    uint64_t radix = opr_pin(site, (uint32_t)base);
    if (radix == 1 || radix > LARGEST_BASE) {
        errno = EINVAL;
        return (opr_integer){0};
    }
    opr_span rest = opr_rest_of(site, object, text);
    opr_integer number = opr_read_integer(rest, 0, UINT64_MAX, radix);
    opr_check_text_set(site, object, rest, number.looked + 1);
    opr_check(site, number.looked < rest.size, opr_blame(object, OPR_BAD_READ));
    if (end != NULL) opr_store_pointer(site, end_object, end, rest.bytes + number.end);
    return number;
}

long opr_model_strtol(uint32_t site, opr_object *object, opr_object *end_object, const uint8_t *text,
                      const uint8_t **end, int base) {
    opr_integer number = convert(site, object, end_object, text, end, base);
    return opr_as_signed(&number);
}

unsigned long opr_model_strtoul(uint32_t site, opr_object *object, opr_object *end_object,
                                const uint8_t *text, const uint8_t **end, int base) {
    opr_integer number = convert(site, object, end_object, text, end, base);
    return opr_as_unsigned(&number);
}

long opr_model_atol(uint32_t site, opr_object *object, const uint8_t *text) {
    return opr_model_strtol(site, object, NULL, text, NULL, 10);
}

int opr_model_atoi(uint32_t site, opr_object *object, const uint8_t *text) {
    return (int)opr_model_atol(site, object, text);
}
