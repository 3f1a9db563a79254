/* Functions whose result is as long as a number says. Their work cannot be hidden behind the arguments'
   lengths, so it is rounded up: a path shows only whether the result has up to 256 bytes, 4 KiB, 64 KiB or
   more. */
#include "slices.h"

static uint32_t room_for(uint64_t size, const op_text_buf *out) {
    uint32_t room = 256;
    while ((room < size) & (room < out->cap)) room *= 16;
    return (uint32_t)smaller(room, out->cap);
}

/* Fills the room with copies of a text, of which the last may be cut short. */
static void tile(uint8_t *to, uint32_t room, op_text a) {
    uint32_t filled = (uint32_t)smaller(a.len, room);
    memcpy(to, a.data, filled);
    for (; (filled > 0) & (filled < room); filled *= 2)
        memcpy(to + filled, to, smaller(filled, room - filled));
}

op_status text_repeat(op_text a, int32_t count, op_text_buf *out) {
    uint64_t size = a.len * (uint64_t)larger(count, 0);
    if (size > out->cap) return OP_RESULT_TOO_LONG;
    tile(out->data, room_for(size, out), a);
    out->len = (uint32_t)size;
    return OP_OK;
}

/* The bytes of the filling that brings a text to this many characters. */
static uint64_t filling_size(op_text a, int32_t length, op_text fill) {
    if (fill.len == 0) return 0;
    uint32_t missing = (uint32_t)larger((int64_t)((uint64_t)length - count_characters(a)), 0);
    uint32_t each = count_characters(fill);
    return (uint64_t)(missing / each) * fill.len + bytes_of_first(fill, missing % each);
}

/* A text that is longer than `length` is cut at its end, on whichever side the filling would go. */
static op_status pad(op_text a, int32_t length, op_text fill, bool at_start, op_text_buf *out) {
    uint64_t filling = filling_size(a, length, fill);
    uint64_t size = filling + bytes_of_first(a, length);
    if (size > out->cap) return OP_RESULT_TOO_LONG;
    uint32_t room = room_for(size, out);
    uint8_t *block = calloc((size_t)room + a.len, 1);
    if (block == NULL) return OP_RESULT_TOO_LONG;
    tile(block + (at_start ? 0 : a.len), room, fill);
    memcpy(block + (at_start ? filling : 0), a.data, a.len);
    return deliver(block, room, size, out);
}

op_status text_lpad(op_text a, int32_t length, op_text fill, op_text_buf *out) {
    return pad(a, length, fill, true, out);
}

op_status text_rpad(op_text a, int32_t length, op_text fill, op_text_buf *out) {
    return pad(a, length, fill, false, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
