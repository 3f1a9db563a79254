/* Casts between decimals and text. They treat every digit alike. */
#include "decimal.h"
#include "spelling.h"

op_status decimal_to_text(op_decimal a, op_text_buf *out) {
    spelling text = {0};
    uint128 size = size_of(a);
    uint32_t scale = (uint32_t)a.scale;
    put(&text, is_negative(a), '-');
    for (uint32_t places = OP_DECIMAL_DIGITS + 1; places > 0; places--) {
        uint128 unit = POWER_OF_TEN[places - 1];
        put(&text, places == scale, '.');
        put(&text, (size >= unit) | (places <= scale + 1), '0' + (uint64_t)(size / unit % 10));
    }
    return spelled(&text, out);
}

/* The parts of a number's text, in their order. Each may be missing. */
enum { SPACES_BEFORE, SIGN, WHOLE, FRACTION, EXPONENT_MARK, EXPONENT_SIGN, EXPONENT, SPACES_AFTER };

/* No larger exponent leaves a number that fits, even after 1 MiB of digits. */
enum { LARGEST_EXPONENT = 1 << 22 };

typedef struct {
    uint128 size; /* it stays at DECIMAL_LIMIT once the digits are too many */
    uint64_t exponent;
    uint64_t letters; /* the last eight bytes that are neither a space nor the sign, in lower case */
    uint32_t count;   /* of those bytes */
    uint32_t decimals;
    uint32_t part;
    bool negative, negative_exponent, any_digit, any_exponent, malformed;
} reading;

static void read_byte(reading *number, uint32_t byte) {
    uint32_t was = number->part;
    uint32_t digit = byte - '0';
    bool is_space = (byte == ' ') | (byte - '\t' < 5);
    bool is_sign = (byte == '+') | (byte == '-');
    bool in_size = (digit < 10) & (was <= FRACTION);
    bool in_exponent = (digit < 10) & (was > FRACTION) & (was <= EXPONENT);
    bool is_first_sign = is_sign & (was == SPACES_BEFORE);
    bool is_exponent_sign = is_sign & (was == EXPONENT_MARK);
    bool is_point = (byte == '.') & (was <= WHOLE);
    bool is_mark = ((byte | 0x20) == 'e') & (was <= FRACTION);
    number->malformed |=
        !(is_space | in_size | in_exponent | is_first_sign | is_exponent_sign | is_point | is_mark);

    uint64_t part = choose(is_space & (was == SPACES_BEFORE), SPACES_BEFORE, SPACES_AFTER);
    part = choose(is_first_sign, SIGN, choose(in_size, larger(was, WHOLE), choose(is_point, FRACTION, part)));
    part = choose(is_mark, EXPONENT_MARK,
                  choose(is_exponent_sign, EXPONENT_SIGN, choose(in_exponent, EXPONENT, part)));
    number->part = (uint32_t)part;

    uint128 grown = choose128(number->size < DECIMAL_LIMIT / 10, number->size * 10 + digit, DECIMAL_LIMIT);
    number->size = choose128(in_size, grown, number->size);
    number->decimals += in_size & (was == FRACTION);
    number->any_digit |= in_size;
    number->negative |= is_first_sign & (byte == '-');
    uint64_t exponent = smaller((int64_t)(number->exponent * 10 + digit), LARGEST_EXPONENT);
    number->exponent = choose(in_exponent, exponent, number->exponent);
    number->any_exponent = (number->any_exponent & !is_mark) | in_exponent;
    number->negative_exponent |= is_exponent_sign & (byte == '-');
    bool is_letter = !is_space & !is_first_sign;
    number->letters = choose(is_letter, number->letters << 8 | byte | 0x20, number->letters);
    number->count += is_letter;
}

static bool spells(const reading *number, const char *word) {
    uint64_t letters = 0;
    uint32_t count = 0;
    for (; word[count] != 0; count++) letters = letters << 8 | (uint8_t)word[count];
    return (number->letters == letters) & (number->count == count);
}

op_status text_to_decimal(op_text a, op_decimal *out) {
    const uint8_t *data = a.data;
    reading number = {.any_exponent = true}; /* none is needed until the mark */
    for (uint32_t i = 0; i < a.len; i++) read_byte(&number, data[i]);
    if (spells(&number, "nan") | spells(&number, "inf") | spells(&number, "infinity"))
        return OP_NOT_SUPPORTED;
    if (number.malformed | !number.any_digit | !number.any_exponent) return OP_INVALID_ARGUMENT;
    uint32_t up = (uint32_t)choose(number.negative_exponent, 0, number.exponent);
    uint32_t down = number.decimals + (uint32_t)choose(number.negative_exponent, number.exponent, 0);
    uint32_t zeros = (uint32_t)smaller(excess(up, down), OP_DECIMAL_DIGITS);
    uint32_t scale = excess(down, up);
    if ((scale > OP_DECIMAL_DIGITS) | (number.size >= POWER_OF_TEN[OP_DECIMAL_DIGITS - zeros]))
        return OP_OVERFLOW;
    *out = (op_decimal){with_sign(number.negative, number.size * POWER_OF_TEN[zeros]), (int32_t)scale};
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
