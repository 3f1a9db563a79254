/* Reads the format of printf or scanf. What it reads is pinned, so the models may branch on it. A format is
   nearly always a constant, and then that reveals nothing. */
#ifndef OPR_FORMATS_H
#define OPR_FORMATS_H

#include "library.h"

typedef struct {
    uint32_t site;
    const opr_object *object;
    opr_span text;
    size_t at;
    uint8_t pinned; /* the byte that was last looked at, which lies just before `pinned_end` */
    size_t pinned_end;
} opr_format;

/* What "hh", "l", "L" and the like say of an argument. */
typedef struct {
    size_t integer_size;
    bool is_long;        /* a wide character, or in scanf a double */
    bool is_long_double; /* glibc takes "ll" for "L" */
} opr_modifier;

opr_format opr_open_format(uint32_t site, const opr_object *object, const uint8_t *text);

uint8_t opr_peek(opr_format *format);
/* Steps over the next byte if it is this one. */
bool opr_accept(opr_format *format, uint8_t byte);
/* Steps up to the next '%' or the end, and decides nothing else about the bytes on the way. */
opr_span opr_read_literal(opr_format *format);
/* 0 if there are no digits. A number beyond INT32_MAX is read as one more than that. */
uint64_t opr_read_count(opr_format *format);
/* The 2 of "2$", or 0 if the format does not go on like that. */
uint64_t opr_read_position(opr_format *format);
opr_modifier opr_read_modifier(opr_format *format);

bool opr_is_one_of(uint8_t letter, const char *letters);

#endif
