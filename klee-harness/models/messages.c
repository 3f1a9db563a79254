/* Checks the strings that a message of PostgreSQL's would quote (postgres/errors.c), and formats nothing.

   printf pins where a string starts and what a star stands for. This does not, so a path gains only that each
   string could be read. */
#include "arguments.h"
#include "formats.h"

static void check_string(uint32_t site, const uint8_t *text, uint64_t limit) {
    const opr_object *object = opr_lookup(text);
    /* That is printed as "(null)". */
    if (object->state == OPR_NULL && opr_branch(site, text == NULL)) return;
    const uint8_t *bytes = (const uint8_t *)object->base;
    uint64_t start = (uintptr_t)text - object->base, example = opr_example(text) - object->base;
    bool is_over = limit == 0, has_unset = false;
    /* If an engine does not know where the string starts, it goes through the object from its first byte. */
    uint64_t first = opr_known(start == example) ? example : 0;
    for (uint64_t i = first; i < object->readable && !opr_known(is_over); i++) {
        bool is_read = (i >= start) & !is_over;
        has_unset |= is_read & opr_is_unset(object, bytes + i);
        is_over |= is_read & ((bytes[i] == 0) | (i - start + 1 == limit));
    }
    opr_check(site, is_over, opr_blame(object, OPR_BAD_READ));
    opr_check_value_set(site, has_unset);
}

/* A width or a precision. A negative one becomes larger than any object, which is as good as none. */
static uint64_t read_size(opr_format *format, opr_arguments *arguments) {
    if (!opr_accept(format, '*')) return opr_read_count(format);
    return (uint64_t)(int32_t)opr_take_integer(arguments, opr_read_position(format));
}

static void check_conversions(opr_format *format, opr_arguments *arguments) {
    for (opr_read_literal(format); opr_accept(format, '%'); opr_read_literal(format)) {
        uint64_t position = opr_read_position(format);
        while (opr_is_one_of(opr_peek(format), "-+0'")) format->at++;
        read_size(format, arguments);
        uint64_t limit = opr_accept(format, '.') ? read_size(format, arguments) : UINT64_MAX;
        opr_read_modifier(format);
        uint8_t letter = opr_peek(format);
        if (letter == 's')
            check_string(format->site, opr_take_pointer(arguments, position), limit);
        else if (opr_is_one_of(letter, "diouxXcpeEfgG"))
            opr_take(arguments, position, OPR_SLOT);
        else if (!opr_is_one_of(letter, "%m"))
            return; /* The server stops at a conversion that it does not have. */
        format->at++;
    }
}

void opr_model_op_pg_check_message(uint32_t site, opr_object *format_object, opr_object *list_object,
                                   const uint8_t *format, const opr_va_list *list) {
    /* Reading a format pins it, and one that is no constant may hold a secret. */
    if (format_object->writable > 0) {
        check_string(site, format, UINT64_MAX);
        return;
    }
    opr_format reader = opr_open_format(site, format_object, format);
    opr_arguments arguments = opr_arguments_in(site, list_object, list);
    check_conversions(&reader, &arguments);
}
