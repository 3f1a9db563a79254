/* Casts between integers and text. They treat every digit alike, so a path shows only whether the text
   was a number. */
#include "utf8.h"

enum { MOST_CHARACTERS = 20 };

op_status int8_to_text(int64_t a, op_text_buf *out) {
    if (out->cap < MOST_CHARACTERS) return OP_RESULT_TOO_LONG;
    /* The digits end at the middle, so that a copy of fixed size can start at the first of them. */
    uint8_t padded[2 * MOST_CHARACTERS] = {0};
    uint64_t rest = magnitude(a);
    uint32_t len = a < 0;
    for (uint32_t i = 0; i < MOST_CHARACTERS; i++) {
        bool is_digit = (rest != 0) | (i == 0);
        padded[MOST_CHARACTERS - 1 - i] = (uint8_t)choose(is_digit, '0' + rest % 10, '-');
        len += is_digit;
        rest /= 10;
    }
    memcpy(out->data, padded + (MOST_CHARACTERS - len), MOST_CHARACTERS);
    out->len = len;
    return OP_OK;
}

op_status int4_to_text(int32_t a, op_text_buf *out) { return int8_to_text(a, out); }

op_status int2_to_text(int16_t a, op_text_buf *out) { return int8_to_text(a, out); }

/* Spaces, a sign, digits, spaces. The integer must lie in -limit <= value < limit. */
static op_status parse(op_text a, uint64_t limit, int64_t *out) {
    const uint8_t *data = a.data;
    bool leading = true; /* nothing but spaces so far */
    bool open = true;    /* a digit may come next */
    bool any_digit = false;
    bool negative = false;
    bool malformed = false;
    bool too_large = false;
    uint64_t size = 0;
    for (uint32_t i = 0; i < a.len; i++) {
        uint32_t byte = data[i];
        bool is_space = (byte == ' ') | (byte - '\t' < 5);
        bool is_sign = leading & ((byte == '+') | (byte == '-'));
        bool is_digit = open & (byte - '0' < 10);
        malformed |= !(is_space | is_sign | is_digit);
        uint64_t next = size * 10 + (byte - '0');
        too_large |= is_digit & !malformed & ((size > limit / 10) | (next > limit));
        size = choose(is_digit, next, size);
        negative |= is_sign & (byte == '-');
        any_digit |= is_digit;
        open &= leading | !is_space;
        leading &= is_space;
    }
    if (too_large) return OP_OVERFLOW;
    if (malformed | !any_digit) return OP_INVALID_ARGUMENT;
    if ((size == limit) & !negative) return OP_OVERFLOW;
    *out = (int64_t)choose(negative, -size, size);
    return OP_OK;
}

op_status text_to_int8(op_text a, int64_t *out) { return parse(a, 1ULL << 63, out); }

op_status text_to_int4(op_text a, int32_t *out) {
    int64_t value = 0;
    op_status status = parse(a, 1ULL << 31, &value);
    *out = (int32_t)value;
    return status;
}

op_status text_to_int2(op_text a, int16_t *out) {
    int64_t value = 0;
    op_status status = parse(a, 1ULL << 15, &value);
    *out = (int16_t)value;
    return status;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
