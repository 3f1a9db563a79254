/* What an operator prints may quote a secret, so it goes nowhere. These functions check what they would read,
   and answer as if they had written it. An operator cannot open a stream, so it has only the standard ones.
 */
#include <stdio.h>

#include "conversions.h"

/* debug.so, which runs only stand-ins, replaces this with a function that does print (see debug_points.c). */
__attribute__((weak, visibility("default"))) void opr_debug_print(OPR_UNUSED const void *format,
                                                                  OPR_UNUSED const void *rest) {}

static int print(uint32_t site, const opr_object *format_object, const uint8_t *format,
                 opr_arguments arguments) {
    int length = opr_print((opr_output){.site = site}, format_object, format, arguments);
    opr_debug_print(format, arguments.first);
    return length;
}

int opr_model_printf(uint32_t site, opr_object *format_object, opr_object *rest_object, const uint8_t *format,
                     const void *rest) {
    return print(site, format_object, format, opr_arguments_at(site, rest_object, rest));
}

int opr_model_vprintf(uint32_t site, opr_object *format_object, opr_object *list_object,
                      const uint8_t *format, const opr_va_list *list) {
    return print(site, format_object, format, opr_arguments_in(site, list_object, list));
}

int opr_model_fprintf(uint32_t site, OPR_UNUSED opr_object *stream_object, opr_object *format_object,
                      opr_object *rest_object, OPR_UNUSED void *stream, const uint8_t *format,
                      const void *rest) {
    return opr_model_printf(site, format_object, rest_object, format, rest);
}

int opr_model_vfprintf(uint32_t site, OPR_UNUSED opr_object *stream_object, opr_object *format_object,
                       opr_object *list_object, OPR_UNUSED void *stream, const uint8_t *format,
                       const opr_va_list *list) {
    return opr_model_vprintf(site, format_object, list_object, format, list);
}

int opr_model_dprintf(uint32_t site, opr_object *format_object, opr_object *rest_object, OPR_UNUSED int file,
                      const uint8_t *format, const void *rest) {
    return opr_model_printf(site, format_object, rest_object, format, rest);
}

int opr_model_vdprintf(uint32_t site, opr_object *format_object, opr_object *list_object, OPR_UNUSED int file,
                       const uint8_t *format, const opr_va_list *list) {
    return opr_model_vprintf(site, format_object, list_object, format, list);
}

void opr_model_syslog(uint32_t site, opr_object *format_object, opr_object *rest_object,
                      OPR_UNUSED int priority, const uint8_t *format, const void *rest) {
    opr_model_printf(site, format_object, rest_object, format, rest);
}

int opr_model_puts(uint32_t site, opr_object *object, const uint8_t *text) {
    size_t length = opr_model_strlen(site, object, text);
    opr_debug_print("%s\n", &text);
    return (int)length + 1;
}

int opr_model_fputs(uint32_t site, opr_object *object, OPR_UNUSED opr_object *stream_object,
                    const uint8_t *text, OPR_UNUSED void *stream) {
    opr_model_strlen(site, object, text);
    opr_debug_print("%s", &text);
    return 1;
}

void opr_model_perror(uint32_t site, opr_object *object, const uint8_t *text) {
    if (object->state == OPR_NULL && opr_branch(site, text == NULL)) {
        opr_debug_print("%m\n", NULL);
        return;
    }
    opr_model_strlen(site, object, text);
    opr_debug_print("%s: %m\n", &text);
}

int opr_model_putchar(OPR_UNUSED uint32_t site, int byte) {
    opr_debug_print("%c", &(uint64_t){(uint8_t)byte});
    return (uint8_t)byte;
}

int opr_model_fputc(uint32_t site, OPR_UNUSED opr_object *stream_object, int byte, OPR_UNUSED void *stream) {
    return opr_model_putchar(site, byte);
}

size_t opr_model_fwrite(uint32_t site, opr_object *object, OPR_UNUSED opr_object *stream_object,
                        const void *items, size_t size, size_t count, OPR_UNUSED void *stream) {
    opr_check_read(site, object, items, size * count);
    opr_debug_print("%.*s", (uint64_t[]){size * count, (uintptr_t)items});
    return opr_choose(size == 0, 0, count);
}

int opr_model_fflush(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *stream_object,
                     OPR_UNUSED void *stream) {
    return 0;
}

/* Standard input is empty. A scanner that flex wrote refers to these even if it reads only strings. */

int opr_model_getchar(OPR_UNUSED uint32_t site) { return EOF; }

int opr_model_fgetc(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *stream_object, OPR_UNUSED void *stream) {
    return EOF;
}

size_t opr_model_fread(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *object,
                       OPR_UNUSED opr_object *stream_object, OPR_UNUSED void *items, OPR_UNUSED size_t size,
                       OPR_UNUSED size_t count, OPR_UNUSED void *stream) {
    return 0;
}

int opr_model_feof(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *stream_object, OPR_UNUSED void *stream) {
    return 1;
}

int opr_model_ferror(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *stream_object,
                     OPR_UNUSED void *stream) {
    return 0;
}

void opr_model_clearerr(OPR_UNUSED uint32_t site, OPR_UNUSED opr_object *stream_object,
                        OPR_UNUSED void *stream) {}

int opr_model_isatty(OPR_UNUSED uint32_t site, OPR_UNUSED int file) { return 0; }
