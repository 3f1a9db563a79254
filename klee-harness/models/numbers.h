/* Reads numbers from text, for the strto* functions and for sscanf. */
#ifndef OPR_NUMBERS_H
#define OPR_NUMBERS_H

#include "library.h"

typedef struct {
    uint64_t magnitude;
    bool is_negative, is_too_large;
    bool has_digits;
    uint64_t end;    /* of the last digit */
    uint64_t looked; /* the end of all that could belong to a number, such as a "0x" with no digit after it */
} opr_integer;

/* Reads spaces, a sign, a prefix and digits, from `start` on. An engine need not know `start`. What follows
   the spaces may take up to `width` bytes. A base of 0 is taken from the prefix. */
opr_integer opr_read_integer(opr_span text, uint64_t start, uint64_t width, uint64_t base);

/* The value as strtol and strtoul give it. Both set errno if it is out of range. */
int64_t opr_as_signed(const opr_integer *number);
uint64_t opr_as_unsigned(const opr_integer *number);

/* How many of the text's first bytes the C library may look at when it reads a float. `is_open` says that
   it may want even more than the text has. */
size_t opr_float_extent(opr_span text, bool *is_open);

/* Copies the bytes to `to`, which has room for one more, and ends them with a NUL. */
char *opr_terminated(char *to, const uint8_t *bytes, size_t size);

#endif
