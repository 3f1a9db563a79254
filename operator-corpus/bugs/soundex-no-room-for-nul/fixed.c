#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "operator.h"

static char sound_of(int letter) {
    switch (toupper(letter)) {
    case 'B':
    case 'P': return '1';
    case 'F':
    case 'V': return '2';
    case 'C':
    case 'K':
    case 'S': return '3';
    case 'G':
    case 'J': return '4';
    case 'Q':
    case 'X':
    case 'Z': return '5';
    case 'D':
    case 'T': return '6';
    case 'L': return '7';
    case 'M':
    case 'N': return '8';
    case 'R': return '9';
    default: return '0';
    }
}

static char *encode(op_text word) {
    char code[256], last = 0;
    size_t length = 0;
    code[length++] = toupper(word.data[0]);
    for (uint32_t i = 0; i < word.len && length < sizeof code; i++) {
        char sound = sound_of(word.data[i]);
        if (sound != last) code[length++] = last = sound;
    }
    char *copy = malloc(length + 1);
    if (copy == NULL) return NULL;
    memcpy(copy, code, length);
    copy[length] = '\0';
    return copy;
}

/* The refined soundex code of a name. */
op_status refined_soundex(op_text surname, op_text_buf *out) {
    out->len = 0;
    if (surname.len == 0) return OP_OK;
    char *code = encode(surname);
    if (code == NULL) return OP_RESULT_TOO_LONG;
    size_t length = strlen(code);
    op_status status = length > out->cap ? OP_RESULT_TOO_LONG : OP_OK;
    if (status == OP_OK) memcpy(out->data, code, out->len = length);
    free(code);
    return status;
}
