/* Turns one argument of printf into text. */
#ifndef OPR_CONVERSIONS_H
#define OPR_CONVERSIONS_H

#include "arguments.h"
#include "formats.h"
#include "output.h"

/* "%2$-+ #08.3ld", taken apart. An engine knows all of it. */
typedef struct {
    uint64_t position;
    bool is_left, has_plus, has_space, is_alternative, has_zeros;
    uint64_t width;
    int64_t precision; /* negative if there is none */
    opr_modifier modifier;
    uint8_t letter;
} opr_conversion;

/* Returns 0, or the errno with which printf fails. */
int opr_convert(opr_output *output, const opr_conversion *conversion, opr_arguments *arguments);
void opr_append_span(opr_output *output, opr_span text);

/* Formats as vsnprintf does, and returns what it returns. */
int opr_print(opr_output output, const opr_object *format_object, const uint8_t *format,
              opr_arguments arguments);

#endif
