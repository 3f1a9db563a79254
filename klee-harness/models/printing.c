/* sprintf and its kin. conversions.c turns each argument into a field, and output.c writes the fields. */
#include <errno.h>

#include "conversions.h"

static void read_flags(opr_format *format, opr_conversion *conversion) {
    /* The last two choose a locale's digits and their grouping, and the C locale has none. */
    for (uint8_t flag; opr_is_one_of(flag = opr_peek(format), "-+ #0'I"); format->at++) {
        conversion->is_left |= flag == '-';
        conversion->has_plus |= flag == '+';
        conversion->has_space |= flag == ' ';
        conversion->is_alternative |= flag == '#';
        conversion->has_zeros |= flag == '0';
    }
}

/* A width or a precision: digits, or a star that stands for an argument. */
static int64_t read_size(opr_format *format, opr_arguments *arguments) {
    if (!opr_accept(format, '*')) return (int64_t)opr_read_count(format);
    return (int32_t)opr_pin(format->site, (uint32_t)opr_take_integer(arguments, opr_read_position(format)));
}

static opr_conversion read_conversion(opr_format *format, opr_arguments *arguments) {
    opr_conversion conversion = {.position = opr_read_position(format)};
    read_flags(format, &conversion);
    int64_t width = read_size(format, arguments);
    conversion.is_left |= width < 0;
    conversion.width = (uint64_t)(width < 0 ? -width : width);
    conversion.precision = opr_accept(format, '.') ? read_size(format, arguments) : -1;
    conversion.modifier = opr_read_modifier(format);
    conversion.letter = opr_peek(format);
    format->at++;
    return conversion;
}

/* Returns 0, or the errno with which printf fails. */
static int print_all(opr_output *output, opr_format *format, opr_arguments *arguments) {
    for (;;) {
        opr_append_span(output, opr_read_literal(format));
        size_t start = format->at;
        if (!opr_accept(format, '%')) return 0;
        opr_conversion conversion = read_conversion(format, arguments);
        if (conversion.letter == 0) return EINVAL;
        if (conversion.width > INT32_MAX || conversion.precision > INT32_MAX) return EOVERFLOW;
        if (opr_is_one_of(conversion.letter, "diuoxXbBpnsScCaAeEfFgGm")) {
            int error = opr_convert(output, &conversion, arguments);
            if (error != 0) return error;
        } else {
            /* A conversion that C does not have is printed as it stands. */
            size_t size = conversion.letter == '%' ? 1 : format->at - start;
            opr_append_span(output, (opr_span){format->text.bytes + start, size});
        }
    }
}

int opr_print(opr_output output, const opr_object *format_object, const uint8_t *format,
              opr_arguments arguments) {
    opr_format reader = opr_open_format(output.site, format_object, format);
    int error = print_all(&output, &reader, &arguments);
    opr_note_source(&output, format_object, reader.text.bytes, reader.at + 1);
    opr_close_output(&output);
    if (error == 0 && opr_branch(output.site, output.length > INT32_MAX)) error = EOVERFLOW;
    if (error == 0) return (int)output.length;
    errno = error;
    return -1;
}

int opr_model_snprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                       opr_object *rest_object, uint8_t *to, size_t limit, const uint8_t *format,
                       const void *rest) {
    return opr_print(opr_open_output(site, to_object, to, limit), format_object, format,
                     opr_arguments_at(site, rest_object, rest));
}

int opr_model_vsnprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                        opr_object *list_object, uint8_t *to, size_t limit, const uint8_t *format,
                        const opr_va_list *list) {
    return opr_print(opr_open_output(site, to_object, to, limit), format_object, format,
                     opr_arguments_in(site, list_object, list));
}

int opr_model_sprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                      opr_object *rest_object, uint8_t *to, const uint8_t *format, const void *rest) {
    return opr_model_snprintf(site, to_object, format_object, rest_object, to, SIZE_MAX, format, rest);
}

int opr_model_vsprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                       opr_object *list_object, uint8_t *to, const uint8_t *format, const opr_va_list *list) {
    return opr_model_vsnprintf(site, to_object, format_object, list_object, to, SIZE_MAX, format, list);
}

/* PostgreSQL's headers rename the four functions above to these. */
static int print_for_postgres(opr_output output, const opr_object *format_object, const uint8_t *format,
                              opr_arguments arguments) {
    output.is_for_postgres = true;
    return opr_print(output, format_object, format, arguments);
}

int opr_model_pg_snprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                          opr_object *rest_object, uint8_t *to, size_t limit, const uint8_t *format,
                          const void *rest) {
    return print_for_postgres(opr_open_output(site, to_object, to, limit), format_object, format,
                              opr_arguments_at(site, rest_object, rest));
}

int opr_model_pg_vsnprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                           opr_object *list_object, uint8_t *to, size_t limit, const uint8_t *format,
                           const opr_va_list *list) {
    return print_for_postgres(opr_open_output(site, to_object, to, limit), format_object, format,
                              opr_arguments_in(site, list_object, list));
}

int opr_model_pg_sprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                         opr_object *rest_object, uint8_t *to, const uint8_t *format, const void *rest) {
    return opr_model_pg_snprintf(site, to_object, format_object, rest_object, to, SIZE_MAX, format, rest);
}

int opr_model_pg_vsprintf(uint32_t site, opr_object *to_object, opr_object *format_object,
                          opr_object *list_object, uint8_t *to, const uint8_t *format,
                          const opr_va_list *list) {
    return opr_model_pg_vsnprintf(site, to_object, format_object, list_object, to, SIZE_MAX, format, list);
}

static int print_to_heap(uint32_t site, const opr_object *result_object, const opr_object *format_object,
                         uint8_t **result, const uint8_t *format, opr_arguments arguments) {
    int length = opr_print((opr_output){.site = site}, format_object, format, arguments);
    if (opr_branch(site, length < 0)) return -1;
    uint8_t *text = opr_model_malloc(site, (size_t)length + 1);
    if (text == NULL) return -1;
    opr_store_pointer(site, result_object, (void *)result, text);
    return opr_print(opr_open_output(site, opr_heap, text, opr_heap->extent), format_object, format,
                     arguments);
}

int opr_model_asprintf(uint32_t site, opr_object *result_object, opr_object *format_object,
                       opr_object *rest_object, uint8_t **result, const uint8_t *format, const void *rest) {
    return print_to_heap(site, result_object, format_object, result, format,
                         opr_arguments_at(site, rest_object, rest));
}

int opr_model_vasprintf(uint32_t site, opr_object *result_object, opr_object *format_object,
                        opr_object *list_object, uint8_t **result, const uint8_t *format,
                        const opr_va_list *list) {
    return print_to_heap(site, result_object, format_object, result, format,
                         opr_arguments_in(site, list_object, list));
}
