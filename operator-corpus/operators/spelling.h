/* Spells a short text with no decision. Every character that could occur is written, and the end moves past
   it only if it belongs to the text. */
#ifndef SPELLING_H
#define SPELLING_H

#include "branchless.h"

#include <string.h>

/* More than any value needs, and a power of two, so that a mask shows each index to be in bounds. */
enum { SPELLING_ROOM = 64 };

typedef struct {
    uint8_t bytes[SPELLING_ROOM];
    uint32_t len;
} spelling;

static inline void put(spelling *text, bool belongs, uint64_t character) {
    text->bytes[text->len & (SPELLING_ROOM - 1)] = (uint8_t)character;
    text->len += belongs;
}

static inline void put_word(spelling *text, bool belongs, const char *word) {
    for (uint32_t i = 0; word[i] != 0; i++) put(text, belongs, (uint8_t)word[i]);
}

/* A number under 10 * highest, where that is a power of ten. Zeros fill the places from `zeros_from` down. */
static inline void put_number(spelling *text, bool belongs, uint32_t number, uint32_t highest,
                              uint32_t zeros_from) {
    for (uint32_t place = highest; place > 0; place /= 10)
        put(text, belongs & ((number >= place) | (place <= zeros_from)), '0' + number / place % 10);
}

static inline op_status spelled(const spelling *text, op_text_buf *out) {
    if (out->cap < SPELLING_ROOM) return OP_RESULT_TOO_LONG;
    memcpy(out->data, text->bytes, SPELLING_ROOM);
    out->len = text->len & (SPELLING_ROOM - 1);
    return OP_OK;
}

#endif
