/* sscanf. It decides whether each conversion matched, since that is what it returns. It does not decide where
   in the text a number lay: the place is a formula, like the number's value. */
#include <stdio.h>

#include "arguments.h"
#include "formats.h"
#include "numbers.h"

enum { BYTE_VALUES = 256, LAST_ASCII = 0x7F };

/* A string that sscanf reads. */
typedef struct {
    const opr_object *object;
    const uint8_t *start;
    uint64_t size; /* with its NUL */
} source;

typedef struct {
    uint32_t site;
    source scanned, format;
    opr_span text; /* It has a NUL, which `at` never passes. */
    uint64_t at;
    bool matches; /* Once this is false, `at` stays where the match failed. */
} scanner;

/* "%2$*10mld", taken apart. */
typedef struct {
    uint64_t position, width;
    bool is_discarded, allocates;
    opr_modifier modifier;
    uint8_t letter;
} directive;

typedef struct {
    bool has[BYTE_VALUES];
} byte_set;

static bool is_member(const byte_set *set, uint8_t letter, uint8_t byte) {
    if (letter == '[') return set->has[byte];
    if (letter == ' ') return opr_is_space(byte);
    bool is_word = !opr_is_space(byte);
    return (byte != 0) & ((letter == 'c') | is_word);
}

/* Steps over up to `width` bytes of the kind that a conversion's letter stands for. */
static void skip(scanner *input, uint8_t letter, const byte_set *set, uint64_t width) {
    uint64_t start = input->at;
    bool goes_on = false;
    for (size_t i = 0; i < input->text.size; i++) {
        if (opr_known(i < start)) continue;
        goes_on |= input->matches & (i == start);
        goes_on &= is_member(set, letter, input->text.bytes[i]) & (i - start < width);
        input->at = opr_choose(goes_on, i + 1, input->at);
        if (opr_known(!goes_on & (i >= start))) break;
    }
}

static void skip_spaces(scanner *input) { skip(input, ' ', NULL, UINT64_MAX); }

static void match(scanner *input, uint8_t byte) {
    input->matches &= input->text.bytes[input->at] == byte;
    input->at += input->matches;
}

/* Reads what follows "%[". Returns false if the format ends too soon. */
static bool read_set(opr_format *format, byte_set *set) {
    bool is_inverted = opr_accept(format, '^');
    for (int byte = 1; byte < BYTE_VALUES; byte++) set->has[byte] = is_inverted;
    set->has[0] = false;
    for (uint8_t before = 0, byte; (byte = opr_peek(format)) != 0; before = byte) {
        format->at++;
        if (byte == ']' && before != 0) return true;
        uint8_t after = opr_peek(format);
        bool is_range = byte == '-' && before != 0 && after != ']' && before <= after;
        for (int member = is_range ? before : byte; member <= (is_range ? after : byte); member++)
            set->has[member] = !is_inverted;
    }
    return false;
}

/* Notices a result that lands on the text or on the format. */
static void check_target(const scanner *input, const void *to, uint64_t size) {
    const opr_object *object = opr_lookup(to);
    const source *text = &input->scanned, *format = &input->format;
    opr_check_apart(input->site, object, text->object, to, size, text->start, text->size);
    opr_check_apart(input->site, object, format->object, to, size, format->start, format->size);
}

static void store(const scanner *input, void *to, const void *value, size_t size) {
    check_target(input, to, size);
    opr_store(input->site, opr_lookup(to), to, value, size);
}

static bool scan_integer(scanner *input, const directive *how, void *to) {
    uint8_t letter = how->letter;
    uint64_t base = letter == 'i' ? 0 : letter == 'o' ? 8 : opr_is_one_of(letter, "xXp") ? 16 : 10;
    opr_integer number = opr_read_integer(input->text, input->at, how->width, base);
    if (!opr_branch(input->site, number.has_digits)) return false;
    input->at = number.looked;
    uint64_t value =
        opr_is_one_of(letter, "di") ? (uint64_t)opr_as_signed(&number) : opr_as_unsigned(&number);
    size_t size = letter == 'p' ? sizeof(void *) : how->modifier.integer_size;
    if (!how->is_discarded) store(input, to, &value, size);
    return true;
}

/* Spells a float's directive again, with "%n" after it. */
static void respell(char *format, const directive *how) {
    uint64_t width = opr_least(how->width, INT32_MAX);
    *format++ = '%';
    for (uint64_t power = 1000000000; power > 0; power /= 10)
        if (width >= power) *format++ = (char)('0' + width / power % 10);
    if (how->modifier.is_long_double)
        *format++ = 'L';
    else if (how->modifier.is_long)
        *format++ = 'l';
    __builtin_memcpy(format, "f%n", sizeof "f%n");
}

/* The C library reads a float itself, since its sscanf and its strtod differ on a text such as "1e". */
static bool scan_float(scanner *input, const directive *how, void *to) {
    uint64_t start = opr_pin(input->site, input->at);
    opr_span rest = {input->text.bytes + start, opr_least(input->text.size - start, how->width)};
    bool is_open;
    size_t extent = opr_float_extent(rest, &is_open);
    const char *copy = opr_terminated(__builtin_alloca(extent + 1), rest.bytes, extent);
    const opr_modifier *type = &how->modifier;
    _Alignas(long double) uint8_t value[sizeof(long double)] = {0};
    int used = 0;
    char format[sizeof "%2147483647Lf%n"];
    respell(format, how);
    if (!opr_branch(input->site, sscanf(copy, format, value, &used) == 1)) return false;
    /* An engine does not know `used`, but must know that it does not lead out of the text. */
    input->at = opr_least(start + (uint32_t)used, input->text.size - 1);
    size_t size = type->is_long_double ? sizeof(long double) : type->is_long ? sizeof(double) : sizeof(float);
    if (!how->is_discarded) store(input, to, value, size);
    return true;
}

static bool copy_out(const scanner *input, const directive *how, opr_span word, uint8_t *to) {
    uint32_t site = input->site;
    size_t unit = how->modifier.is_long ? sizeof(wchar_t) : 1,
           size = (word.size + (how->letter != 'c')) * unit;
    if (how->allocates) {
        uint8_t *block = opr_model_malloc(site, size);
        store(input, to, (const void *)&block, sizeof block);
        if (block == NULL) return false;
        to = block;
    }
    check_target(input, to, size);
    opr_check_writable(site, opr_lookup(to), to, size);
    opr_note_filled(opr_lookup(to), to, size);
    /* From the left, as the C library does. A word that is moved towards the start of its text survives. */
    for (size_t i = 0; i < size / unit; i++) {
        uint8_t byte = i < word.size ? word.bytes[i] : 0;
        if (unit > 1 && opr_branch(site, byte > LAST_ASCII)) return false;
        if (unit > 1)
            ((wchar_t *)to)[i] = byte;
        else
            to[i] = byte;
    }
    return true;
}

static bool scan_bytes(scanner *input, const directive *how, const byte_set *set, uint8_t *to) {
    uint64_t start = input->at;
    skip(input, how->letter, set, how->width);
    if (!opr_branch(input->site, input->at != start)) return false;
    if (how->is_discarded) return true;
    start = opr_pin(input->site, start);
    input->at = opr_pin(input->site, input->at);
    return copy_out(input, how, (opr_span){input->text.bytes + start, input->at - start}, to);
}

static directive read_directive(opr_format *format) {
    directive how = {.position = opr_read_position(format)};
    for (uint8_t flag; opr_is_one_of(flag = opr_peek(format), "*'I"); format->at++)
        how.is_discarded |= flag == '*';
    how.width = opr_read_count(format);
    how.allocates = opr_accept(format, 'm');
    how.modifier = opr_read_modifier(format);
    how.letter = opr_peek(format);
    format->at++;
    if (opr_is_one_of(how.letter, "CS")) {
        how.letter |= 0x20;
        how.modifier.is_long = true;
    }
    if (how.width == 0) how.width = how.letter == 'c' ? 1 : UINT64_MAX;
    return how;
}

/* What sscanf returns when it stops at the place that `input` has come to. */
static int stop(const scanner *input, int stored) {
    return (int)opr_select((stored == 0) & (input->text.bytes[input->at] == 0), EOF, stored);
}

/* Measures a format without a decision. One that has no NUL is a fault only when it is read to its end. */
static source source_of(const opr_format *format) {
    uint64_t size = 0;
    bool goes_on = true;
    for (size_t i = 0; i < format->text.size && !opr_known(!goes_on); i++) {
        size += goes_on;
        goes_on &= format->text.bytes[i] != 0;
    }
    return (source){format->object, format->text.bytes, size};
}

static int scan(uint32_t site, opr_object *object, const uint8_t *text, opr_format format,
                opr_arguments arguments) {
    scanner input = {.site = site, .text = opr_rest_of(site, object, text), .matches = true};
    /* The C library measures the whole text first. */
    input.scanned = (source){object, input.text.bytes, opr_model_strlen(site, object, input.text.bytes) + 1};
    input.format = source_of(&format);
    int stored = 0;
    for (uint8_t byte; (byte = opr_peek(&format)) != 0;) {
        format.at++;
        if (byte != '%') {
            if (opr_is_space(byte))
                skip_spaces(&input);
            else
                match(&input, byte);
            continue;
        }
        directive how = read_directive(&format);
        byte_set set;
        if (!opr_is_one_of(how.letter, "%ndiouxXpaAeEfFgGcs[") ||
            (how.letter == '[' && !read_set(&format, &set)))
            break;
        if (!opr_is_one_of(how.letter, "nc[")) skip_spaces(&input);
        if (how.letter == '%') {
            match(&input, '%');
            continue;
        }
        if (!opr_branch(site, input.matches)) return stop(&input, stored);
        input.matches = true;
        void *to = how.is_discarded ? NULL : opr_take_pointer(&arguments, how.position);
        if (how.letter == 'n') {
            if (!how.is_discarded) store(&input, to, &input.at, how.modifier.integer_size);
            continue;
        }
        scanner before = input;
        bool is_read = opr_is_one_of(how.letter, "cs[")       ? scan_bytes(&input, &how, &set, to)
                       : opr_is_one_of(how.letter, "diouxXp") ? scan_integer(&input, &how, to)
                                                              : scan_float(&input, &how, to);
        if (!is_read) return stop(&before, stored);
        stored += !how.is_discarded;
    }
    return (int)opr_select(input.matches, stored, stop(&input, stored));
}

int opr_model_sscanf(uint32_t site, opr_object *object, opr_object *format_object, opr_object *rest_object,
                     const uint8_t *text, const uint8_t *format, const void *rest) {
    return scan(site, object, text, opr_open_format(site, format_object, format),
                opr_arguments_at(site, rest_object, rest));
}

int opr_model_vsscanf(uint32_t site, opr_object *object, opr_object *format_object, opr_object *list_object,
                      const uint8_t *text, const uint8_t *format, const opr_va_list *list) {
    return scan(site, object, text, opr_open_format(site, format_object, format),
                opr_arguments_in(site, list_object, list));
}
