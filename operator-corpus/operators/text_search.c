/* Functions that look for one text in another. They try every position, so a path shows only the lengths.
   In UTF-8, a match of bytes is a match of whole characters. */
#include "slices.h"

static bool occurs_at(op_text a, uint32_t at, op_text wanted) {
    return wanted.len <= a.len - at && memcmp(a.data + at, wanted.data, wanted.len) == 0;
}

op_status text_starts_with(op_text a, op_text prefix, bool *out) {
    return answer(occurs_at(a, 0, prefix), out);
}

op_status text_strpos(op_text a, op_text wanted, int32_t *out) {
    const uint8_t *data = a.data;
    bool found = wanted.len == 0;
    uint32_t position = found;
    for (uint32_t i = 0; i < a.len; i++) {
        position += !found & starts_character(data, i);
        found |= occurs_at(a, i, wanted);
    }
    *out = (int32_t)choose(found, position, 0);
    return OP_OK;
}

/* Whether a match begins here that overlaps no earlier one. `covered` is the end of the latest match. */
static bool next_match(op_text a, uint32_t at, op_text wanted, uint32_t *covered) {
    bool matches = (wanted.len > 0) & (at >= *covered) & occurs_at(a, at, wanted);
    *covered = (uint32_t)choose(matches, at + wanted.len, *covered);
    return matches;
}

/* Every round writes both the new text and the old byte, and moves on past the one that belongs there. */
op_status text_replace(op_text a, op_text old, op_text new, op_text_buf *out) {
    if (old.len == 0) return append(a, out);
    uint64_t growth = (uint64_t)(a.len / old.len) * choose(new.len > old.len, new.len - old.len, 0);
    /* One byte more than fits is enough to tell that the result is too long. */
    int64_t most = smaller((int64_t)(a.len + growth), (int64_t)out->cap + 1);
    uint8_t *block = calloc((uint64_t)most + new.len + 1, 1);
    if (block == NULL) return OP_RESULT_TOO_LONG;
    const uint8_t *data = a.data;
    uint32_t covered = 0;
    uint64_t len = 0;
    for (uint32_t i = 0; i < a.len; i++) {
        bool matches = next_match(a, i, old, &covered);
        memcpy(block + len, new.data, new.len);
        len += choose(matches, new.len, 0);
        block[len] = data[i];
        len = smaller((int64_t)(len + (i >= covered)), most);
    }
    return deliver(block, most, len, out);
}

/* Fields are numbered from 1, or from -1 at the end. */
op_status text_split_part(op_text a, op_text separator, int32_t number, op_text_buf *out) {
    if (number == 0) return op_status_of_sqlstate("22023");
    uint32_t covered = 0;
    uint64_t fields = 1;
    for (uint32_t i = 0; i < a.len; i++) fields += next_match(a, i, separator, &covered);
    int64_t wanted = (int64_t)((uint64_t)number + choose(number < 0, fields + 1, 0));
    uint32_t field = 1;
    uint32_t skipped = 0;
    uint32_t kept = 0;
    covered = 0;
    for (uint32_t i = 0; i < a.len; i++) {
        field += next_match(a, i, separator, &covered);
        bool is_kept = (field == wanted) & (i >= covered);
        kept += is_kept;
        skipped += kept == 0;
    }
    return copy_part(a, skipped, kept, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
