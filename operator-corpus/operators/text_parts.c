/* Functions that cut a text, or rearrange its characters. */
#include "slices.h"

/* A negative count leaves out that many characters at the other end. */
op_status text_left(op_text a, int32_t count, op_text_buf *out) {
    uint64_t kept = (uint64_t)count + choose(count < 0, count_characters(a), 0);
    return copy_part(a, 0, bytes_of_first(a, (int64_t)kept), out);
}

op_status text_right(op_text a, int32_t count, op_text_buf *out) {
    uint64_t dropped = choose(count < 0, 0, count_characters(a)) - (uint64_t)count;
    uint32_t skipped = bytes_of_first(a, (int64_t)dropped);
    return copy_part(a, skipped, a.len - skipped, out);
}

/* A character's bytes so far, as one number. In UTF-8, no whole character equals the beginning of another. */
static uint32_t extended(uint32_t character, uint8_t byte) {
    return (uint32_t)choose(continues_character(byte), character << 8, 0) | byte;
}

static bool is_listed(uint32_t character, op_text list) {
    const uint8_t *data = list.data;
    uint32_t member = 0;
    bool listed = false;
    for (uint32_t i = 0; i < list.len; i++) {
        member = extended(member, data[i]);
        listed |= member == character;
    }
    return listed;
}

static op_status trim(op_text a, op_text unwanted, bool at_start, bool at_end, op_text_buf *out) {
    const uint8_t *data = a.data;
    uint32_t character = 0;
    uint32_t first = 0; /* the end of the unwanted characters that the text begins with */
    uint32_t end = 0;   /* the end of the last other character */
    for (uint32_t i = 0; i < a.len; i++) {
        character = extended(character, data[i]);
        bool is_whole = i + 1 == a.len || !continues_character(data[i + 1]);
        end = (uint32_t)choose(is_whole & !is_listed(character, unwanted), i + 1, end);
        first = (uint32_t)choose(is_whole & (end == 0), i + 1, first);
    }
    if (!at_start) first = 0;
    if (!at_end) end = a.len;
    return copy_part(a, first, (uint32_t)choose(end > first, end - first, 0), out);
}

op_status text_ltrim(op_text a, op_text unwanted, op_text_buf *out) {
    return trim(a, unwanted, true, false, out);
}

op_status text_rtrim(op_text a, op_text unwanted, op_text_buf *out) {
    return trim(a, unwanted, false, true, out);
}

op_status text_btrim(op_text a, op_text unwanted, op_text_buf *out) {
    return trim(a, unwanted, true, true, out);
}

/* Puts b in the place of `count` characters. A negative count repeats those before the place after it. */
op_status text_overlay(op_text a, op_text b, int32_t start, int32_t count, op_text_buf *out) {
    if (start <= 0) return OP_NEGATIVE_LENGTH;
    int32_t end = 0;
    if (__builtin_add_overflow(start, count, &end)) return OP_OVERFLOW;
    uint32_t head = bytes_of_first(a, (int64_t)((uint64_t)start - 1));
    uint32_t tail = bytes_of_first(a, (int64_t)((uint64_t)end - 1));
    uint64_t most = 2 * (uint64_t)a.len + b.len;
    /* After the room for the result, the block has a padded copy of a, from which the tail is taken. */
    uint8_t *block = calloc(most + 2 * (uint64_t)a.len + 1, 1);
    if (block == NULL) return OP_RESULT_TOO_LONG;
    memcpy(block + most, a.data, a.len);
    memcpy(block, a.data, a.len);
    memcpy(block + head, b.data, b.len);
    memcpy(block + (head + b.len), block + (most + tail), a.len);
    return deliver(block, most, head + b.len + a.len - tail, out);
}

op_status text_overlay_from(op_text a, op_text b, int32_t start, op_text_buf *out) {
    return text_overlay(a, b, start, (int32_t)count_characters(b), out);
}

/* Each character's bytes keep their order. A character has at most four, so each byte is chosen from near by.
 */
op_status text_reverse(op_text a, op_text_buf *out) {
    if (a.len > out->cap) return OP_RESULT_TOO_LONG;
    const uint8_t *from = a.data;
    uint8_t *to = out->data;
    uint32_t waiting =
        0; /* the bytes of the present character that have not been written, the next one lowest */
    for (uint32_t written = 0; written < a.len; written++) {
        uint32_t at = a.len - 1 - written;
        uint32_t character = from[at];
        bool goes_on = continues_character(from[at]);
        for (uint32_t back = 1; (back < 4) & (back <= at); back++) {
            character = (uint32_t)choose(goes_on, character << 8 | from[at - back], character);
            goes_on &= continues_character(from[at - back]);
        }
        waiting = (uint32_t)choose(waiting == 0, character, waiting);
        to[written] = (uint8_t)waiting;
        waiting >>= 8;
    }
    out->len = a.len;
    return OP_OK;
}

/* A word is a run of ASCII letters and digits. */
op_status text_initcap(op_text a, op_text_buf *out) {
    if (a.len > out->cap) return OP_RESULT_TOO_LONG;
    const uint8_t *from = a.data;
    uint8_t *to = out->data;
    bool in_word = false;
    for (uint32_t i = 0; i < a.len; i++) {
        uint32_t byte = from[i];
        bool is_letter = (byte | 0x20) - 'a' < 26;
        to[i] = (uint8_t)choose(is_letter, choose(in_word, byte | 0x20, byte & ~0x20U), byte);
        in_word = is_letter | (byte - '0' < 10);
    }
    out->len = a.len;
    return OP_OK;
}

op_status text_octet_length(op_text a, int32_t *out) {
    *out = (int32_t)a.len;
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
