#include "conversions.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>

enum {
    MOST_DIGITS = 64,
    /* Beside the digits that its precision asks for, a float may have this many in hexadecimal, and this many
       bytes of sign, point and exponent. */
    HEXADECIMAL_DIGITS = 15,
    FLOAT_PUNCTUATION = 13,
    LONGEST_ERROR_MESSAGE = 64,
    LONGEST_FLOAT = OP_TEXT_MAX,
    LAST_ASCII = 0x7F,
};

/* Widens a field that holds only its content. */
static void pad_with_spaces(opr_field *field, const opr_conversion *conversion) {
    uint64_t content = field->size;
    field->size = opr_greatest(content, conversion->width);
    field->most = opr_greatest(field->most, conversion->width);
    field->start = conversion->is_left || conversion->width == 0 ? 0 : field->size - content;
    field->end = conversion->is_left ? content : field->size;
}

static void append_padded(opr_output *output, const opr_conversion *conversion, opr_span text, bool is_wide) {
    opr_field field = {
        .size = text.size, .most = text.size, .body = text.bytes, .body_size = text.size, .is_wide = is_wide};
    pad_with_spaces(&field, conversion);
    field.body_start = field.start;
    opr_append(output, &field);
}

void opr_append_span(opr_output *output, opr_span text) {
    append_padded(output, &(opr_conversion){0}, text, false);
}

static uint64_t base_of(uint8_t letter) {
    if (opr_is_one_of(letter, "xXp")) return 16;
    if (opr_is_one_of(letter, "bB")) return 2;
    return letter == 'o' ? 8 : 10;
}

/* Writes the digits backwards from `end`, and returns how many count: none for zero. `written` includes the
   leading zeros that an engine could not rule out. */
static uint64_t write_digits(uint8_t *end, uint64_t magnitude, uint64_t largest, uint8_t letter,
                             uint64_t *written) {
    uint64_t base = base_of(letter), ten = letter == 'X' ? 'A' : 'a', count = 0, rest = magnitude;
    *written = 0;
    for (uint64_t power = 1; largest > 0 && !opr_known(rest == 0); power *= base, largest /= base) {
        uint64_t digit = rest % base;
        *--end = (uint8_t)opr_choose(digit < 10, '0' + digit, ten + digit - 10);
        ++*written;
        /* A comparison with the value itself, so that a solver can use a length without dividing. */
        count = opr_choose(magnitude >= power, *written, count);
        rest /= base;
    }
    return count;
}

static void set_prefix(opr_field *field, const opr_conversion *conversion, bool is_negative, bool is_zero) {
    uint8_t letter = conversion->letter;
    bool is_always_signed = opr_is_one_of(letter, "dip") && (conversion->has_plus || conversion->has_space);
    field->prefix[0] = (uint8_t)opr_choose(is_negative, '-', conversion->has_plus ? '+' : ' ');
    field->prefix_size = is_always_signed | is_negative;
    if (letter == 'p' || (conversion->is_alternative && opr_is_one_of(letter, "xXbB"))) {
        field->prefix[is_always_signed] = '0';
        field->prefix[is_always_signed + 1] = letter == 'p' ? 'x' : letter;
        field->prefix_size += opr_choose(is_zero, 0, 2);
    }
}

static uint64_t lowest_bytes(uint64_t value, size_t size) {
    if (size == 8) return value;
    return size == 4 ? (uint32_t)value : size == 2 ? (uint16_t)value : (uint8_t)value;
}

static void append_integer(opr_output *output, const opr_conversion *conversion, uint64_t value,
                           size_t size) {
    uint64_t largest = lowest_bytes(UINT64_MAX, size), written;
    value = lowest_bytes(value, size);
    bool is_negative = opr_is_one_of(conversion->letter, "di") & (value > largest / 2);
    uint64_t magnitude = lowest_bytes(opr_choose(is_negative, -value, value), size);
    uint8_t digits[MOST_DIGITS];
    uint64_t count = write_digits(digits + MOST_DIGITS, magnitude, largest, conversion->letter, &written);
    if (conversion->letter == 'o' && conversion->is_alternative) count++;
    uint64_t fewest = conversion->precision < 0 ? 1 : (uint64_t)conversion->precision;

    opr_field field = {.body = digits + MOST_DIGITS - written, .body_size = written};
    set_prefix(&field, conversion, is_negative, value == 0);
    field.size = field.prefix_size + opr_greatest(count, fewest);
    field.most = sizeof field.prefix + opr_greatest(written, fewest);
    pad_with_spaces(&field, conversion);
    if (conversion->has_zeros && conversion->precision < 0) field.start = 0;
    field.body_start = field.end - written;
    opr_append(output, &field);
}

static int append_wide_string(opr_output *output, const opr_conversion *conversion, const opr_object *object,
                              const wchar_t *text) {
    size_t length = 0;
    for (; length < (uint64_t)conversion->precision; length++) {
        opr_check_read(output->site, object, &text[length], sizeof *text);
        if (opr_branch(output->site, text[length] == 0)) break;
        if (opr_branch(output->site, (uint32_t)text[length] > LAST_ASCII)) return EILSEQ;
    }
    opr_note_source(output, object, text,
                    (length + (length < (uint64_t)conversion->precision)) * sizeof *text);
    append_padded(output, conversion, (opr_span){(const uint8_t *)text, length}, true);
    return 0;
}

static int append_string(opr_output *output, const opr_conversion *conversion, const uint8_t *text) {
    static const uint8_t null[] = "(null)";
    opr_object *object = opr_lookup(text);
    size_t limit = (size_t)conversion->precision; /* With no precision, that is more than any object has. */
    if (object->state == OPR_NULL && opr_branch(output->site, text == NULL)) {
        append_padded(output, conversion, (opr_span){null, limit < sizeof null - 1 ? 0 : sizeof null - 1},
                      false);
        return 0;
    }
    if (conversion->letter == 'S' || conversion->modifier.is_long)
        return append_wide_string(output, conversion, object, (const wchar_t *)text);
    text = opr_rest_of(output->site, object, text).bytes;
    size_t length = opr_model_strnlen(output->site, object, text, limit);
    opr_note_source(output, object, text, length + (length < limit));
    if (output->is_written)
        append_padded(output, conversion, (opr_span){text, opr_pin(output->site, length)}, false);
    else
        output->length += opr_greatest(length, conversion->width);
    return 0;
}

static int append_character(opr_output *output, const opr_conversion *conversion, uint32_t character) {
    bool is_wide = conversion->letter == 'C' || conversion->modifier.is_long;
    if (is_wide && opr_branch(output->site, character > LAST_ASCII)) return EILSEQ;
    uint8_t byte = (uint8_t)character;
    append_padded(output, conversion, (opr_span){&byte, 1}, false);
    return 0;
}

static void append_pointer(opr_output *output, const opr_conversion *conversion, uint64_t address) {
    static const uint8_t nil[] = "(nil)";
    if (opr_branch(output->site, address == 0))
        append_padded(output, conversion, (opr_span){nil, sizeof nil - 1}, false);
    else
        append_integer(output, conversion, address, sizeof address);
}

static uint64_t longest_float(const opr_conversion *conversion) {
    if (conversion->letter == 'm') return LONGEST_ERROR_MESSAGE;
    uint64_t digits = conversion->precision < HEXADECIMAL_DIGITS ? HEXADECIMAL_DIGITS : conversion->precision;
    if (opr_is_one_of(conversion->letter, "fF"))
        digits += conversion->modifier.is_long_double ? LDBL_MAX_10_EXP : DBL_MAX_10_EXP;
    return digits + FLOAT_PUNCTUATION;
}

/* Spells the conversion again, with its width and precision as arguments. */
static void respell(char *format, const opr_conversion *conversion) {
    *format++ = '%';
    if (conversion->is_left) *format++ = '-';
    if (conversion->has_plus) *format++ = '+';
    if (conversion->has_space) *format++ = ' ';
    if (conversion->is_alternative) *format++ = '#';
    if (conversion->has_zeros) *format++ = '0';
    for (const char *both = "*.*"; *both != 0; both++) *format++ = *both;
    if (conversion->modifier.is_long_double) *format++ = 'L';
    *format++ = (char)conversion->letter;
    *format = 0;
}

/* Puts a word, padded as PostgreSQL pads a number, in place of the text if `applies`. Returns the new size.
 */
static uint64_t replace_if(bool applies, char *text, uint64_t size, const opr_conversion *conversion,
                           char sign, const char *word, uint64_t length) {
    uint64_t content = (sign != 0) + length, total = opr_greatest(content, conversion->width);
    uint64_t word_end = conversion->is_left ? content : total, word_start = word_end - length;
    bool has_zeros = conversion->has_zeros && !conversion->is_left;
    for (uint64_t i = 0; i < total; i++) {
        char byte = has_zeros ? '0' : ' ';
        if (i >= word_start && i < word_end) byte = word[i - word_start];
        if (sign != 0 && i == (has_zeros ? 0 : word_start - 1)) byte = sign;
        text[i] = (char)opr_select(applies, byte, text[i]);
    }
    return opr_choose(applies, total, size);
}

static uint64_t respell_for_postgres(char *text, uint64_t size, const opr_conversion *conversion,
                                     uint64_t bits) {
    static const char nan[] = "NaN", infinity[] = "Infinity";
    const uint64_t minus = UINT64_C(1) << 63, infinite = UINT64_C(0x7FF) << 52;
    char plus = conversion->has_plus ? '+' : 0;
    size = replace_if((bits & ~minus) > infinite, text, size, conversion, 0, nan, sizeof nan - 1);
    size = replace_if(bits == infinite, text, size, conversion, plus, infinity, sizeof infinity - 1);
    return replace_if(bits == (minus | infinite), text, size, conversion, '-', infinity, sizeof infinity - 1);
}

/* The C library itself formats a float, or the message for errno. An engine knows neither bytes nor size. */
static int append_from_library(opr_output *output, const opr_conversion *conversion,
                               opr_arguments *arguments) {
    uint64_t most = opr_greatest(longest_float(conversion), conversion->width);
    if (most > LONGEST_FLOAT) return ENOMEM;
    char format[sizeof "%-+ #0*.*Lf"], *text = __builtin_alloca(most + 1);
    respell(format, conversion);
    int width = (int)conversion->width, precision = (int)conversion->precision, size;
    if (conversion->letter == 'm') {
        size = snprintf(text, most + 1, format, width, precision);
    } else if (conversion->modifier.is_long_double) {
        size = snprintf(text, most + 1, format, width, precision,
                        *(const long double *)opr_take(arguments, conversion->position, sizeof(long double)));
    } else {
        const void *value = opr_take(arguments, conversion->position, sizeof(double));
        size = snprintf(text, most + 1, format, width, precision, *(const double *)value);
        if (output->is_for_postgres)
            size = (int)respell_for_postgres(text, (uint32_t)size, conversion, *(const uint64_t *)value);
    }
    opr_field field = {.most = most, .body = (const uint8_t *)text, .body_size = most};
    /* The remainder changes nothing, but tells an engine how large the size can be. */
    field.size = field.end = (uint32_t)size % (most + 1);
    opr_append(output, &field);
    return 0;
}

int opr_convert(opr_output *output, const opr_conversion *conversion, opr_arguments *arguments) {
    uint8_t letter = conversion->letter;
    uint64_t position = conversion->position;
    if (opr_is_one_of(letter, "sS"))
        return append_string(output, conversion, opr_take_pointer(arguments, position));
    if (opr_is_one_of(letter, "cC"))
        return append_character(output, conversion, (uint32_t)opr_take_integer(arguments, position));
    if (opr_is_one_of(letter, "aAeEfFgGm")) return append_from_library(output, conversion, arguments);
    if (letter == 'p') {
        append_pointer(output, conversion, opr_take_integer(arguments, position));
    } else if (letter == 'n') {
        void *count = opr_take_pointer(arguments, position);
        opr_store(output->site, opr_lookup(count), count, &output->length, conversion->modifier.integer_size);
    } else {
        append_integer(output, conversion, opr_take_integer(arguments, position),
                       conversion->modifier.integer_size);
    }
    return 0;
}
