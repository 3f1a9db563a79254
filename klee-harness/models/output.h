/* Writes text whose length an engine may not know, without deciding that length.

   For "%d" of an int32_t the engine knows only that there are at most 11 bytes. So each of the first 12
   places is given a choice:

       to[2] = 2 < size ? third byte : 2 == size ? NUL : to[2]

   That costs a few terms, and none of them becomes a constraint until the operator looks at the text. */
#ifndef OPR_OUTPUT_H
#define OPR_OUTPUT_H

#include "library.h"

/* Spaces, a prefix such as "-" or "0x", zeros, a body, and spaces again. Any of these may be empty. */
typedef struct {
    uint64_t size;
    uint64_t most;       /* a bound on the size, which an engine knows */
    uint64_t start, end; /* of what lies between the spaces */
    uint8_t prefix[3];
    uint64_t prefix_size;
    const uint8_t *body;
    uint64_t body_size; /* known to an engine; the body may be cut short at either end */
    uint64_t body_start;
    bool is_wide; /* whether the body is made of wchar_t */
} opr_field;

/* With only its site set, this counts the text and writes it nowhere. */
typedef struct {
    uint32_t site;
    const opr_object *object;
    uint8_t *to;
    uint64_t limit; /* how many bytes the caller allows, with the NUL */
    uint64_t last;  /* the last place that both the caller and the object allow */
    uint64_t length;
    uint64_t clear; /* how many bytes can be written before one that the call also reads */
    bool is_written, is_terminated;
    bool is_for_postgres; /* which has its own words for a NaN and an infinity */
} opr_output;

opr_output opr_open_output(uint32_t site, const opr_object *object, uint8_t *to, uint64_t limit);
/* Tells of bytes that the text is made from. Writing over one of them is an overlapping copy. */
void opr_note_source(opr_output *output, const opr_object *object, const void *at, uint64_t size);
void opr_append(opr_output *output, const opr_field *field);
/* Faults if the C library would have written outside the object. Nothing was written there. */
void opr_close_output(opr_output *output);

#endif
