#include <stdlib.h>

#include "operator.h"

#define MIN(x, y) ((x) < (y) ? (x) : (y))

/* Splits a text into the units that are compared, and returns their number. */
static uint32_t units(op_text text, uint32_t *to) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < text.len; i++) {
        if (count > 0 && (text.data[i] & 0xC0) == 0x80)
            to[count - 1] = to[count - 1] << 8 | text.data[i];
        else
            to[count++] = text.data[i];
    }
    return count;
}

/* The fewest insertions, deletions and replacements of characters that turn a into b. */
op_status levenshtein(op_text a, op_text b, int32_t *out) {
    uint32_t *left = malloc(((size_t)a.len + 2 * (size_t)b.len + 1) * sizeof *left);
    if (left == NULL) return OP_RESULT_TOO_LONG;
    uint32_t *right = left + a.len, *row = right + b.len;
    uint32_t n = units(a, left), m = units(b, right);
    for (uint32_t j = 0; j <= m; j++) row[j] = j;
    for (uint32_t i = 1; i <= n; i++) {
        uint32_t diagonal = row[0];
        row[0] = i;
        for (uint32_t j = 1; j <= m; j++) {
            uint32_t replace = diagonal + (left[i - 1] == right[j - 1] ? 0 : 1);
            uint32_t gap = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replace, gap);
        }
    }
    *out = row[m];
    free(left);
    return OP_OK;
}
