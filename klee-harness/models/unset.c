/* Keeps the maps of unset bits (see unset.h). */
#include "unset.h"

extern const bool opr_checks_unset; /* from the instrumenter; false if the pack says OP_ZEROED_MEMORY */

static uint64_t offset_in(const opr_object *object, const void *at) { return (uintptr_t)at - object->base; }

/* A block from calloc gets its map only when unset bits come into it. Globals never get one, so whatever is
   copied there counts as set. */
static bool provide_map(opr_object *object) {
    if (object->unset == NULL && object->is_on_heap) object->unset = opr_allocate(object->extent);
    return object->unset != NULL;
}

void opr_make_unset(opr_object *block) {
    if (!opr_checks_unset) return;
    block->unset = opr_allocate(block->extent);
    block->inverted = UINT8_MAX;
}

static bool any_unset(const opr_object *object, const uint8_t *at, uint64_t size, uint64_t most) {
    if (object->unset == NULL) return false;
    const uint8_t *map = object->unset + offset_in(object, at), set = object->inverted;
    uint64_t i = 0;
    /* Most ranges are all set, and those are passed over a word at a time. */
    for (uint64_t word; i + sizeof word <= most; i += sizeof word) {
        __builtin_memcpy(&word, map + i, sizeof word);
        if (!opr_known(word == (set ? UINT64_MAX : 0))) break;
    }
    bool found = false;
    for (; i < most && !opr_known(i >= size); i++)
        if (!opr_known(map[i] == set)) found |= (i < size) & (map[i] != set);
    return found;
}

void opr_check_value_set(uint32_t site, bool is_unset) {
    opr_notice(site, OPR_UNINITIALIZED_MEMORY, is_unset);
}

void opr_check_set(uint32_t site, const opr_object *object, const void *at, uint64_t size, uint64_t most) {
    opr_check_value_set(site, any_unset(object, at, size, most));
}

/* If an engine does not know where the range starts, it goes through the object from its first byte. */
static void set_range(const opr_object *object, const void *at, uint64_t size) {
    uint64_t start = offset_in(object, at), end = start + size, example = opr_example(at) - object->base;
    uint8_t *map = object->unset, set = object->inverted;
    for (uint64_t i = opr_known(start == example) ? example : 0; i < object->extent && !opr_known(i >= end);
         i++)
        if (!opr_known(map[i] == set)) map[i] = (uint8_t)opr_select((i >= start) & (i < end), set, map[i]);
}

void opr_note_written(const opr_object *object, const void *at, uint64_t size) {
    if (object->unset != NULL)
        set_range(object, at, size);
    else
        opr_note_set_in_result(object, offset_in(object, at), size);
}

void opr_note_filled(const opr_object *object, const void *at, uint64_t pinned) {
    if (object->unset != NULL && opr_known((uintptr_t)at == opr_example(at)))
        __builtin_memset(object->unset + offset_in(object, at), object->inverted, pinned);
    else
        opr_note_written(object, at, pinned);
}

__attribute__((cold)) static void copy_unset(uint32_t site, opr_object *to_object,
                                             const opr_object *from_object, const void *to,
                                             const uint8_t *from, uint64_t pinned) {
    uint64_t start = offset_in(to_object, to);
    if (!provide_map(to_object)) {
        opr_note_set_in_result(to_object, start, pinned);
        bool is_set = true;
        for (uint64_t i = 0; i < pinned && !opr_known(!is_set); i++) {
            is_set &= !opr_is_unset(from_object, from + i);
            start += is_set;
        }
        opr_note_unset_in_result(site, to_object, start, !is_set);
        return;
    }
    uint8_t *map = to_object->unset + start;
    __builtin_memmove(map, from_object->unset + offset_in(from_object, from), pinned);
    if (to_object->inverted == from_object->inverted) return;
    for (uint64_t i = 0; i < pinned; i++) map[i] = (uint8_t)~map[i];
}

void opr_note_copied(uint32_t site, opr_object *to_object, const opr_object *from_object, const void *to,
                     const void *from, uint64_t pinned) {
    if (opr_known(!any_unset(from_object, from, pinned, pinned)))
        opr_note_filled(to_object, to, pinned);
    else
        copy_unset(site, to_object, from_object, to, from, pinned);
}

/* The rest is for the instrumenter. Its sizes are constants up to 8, and it has checked the access. */

void opr_attach_map(opr_object *local, uint8_t *map) { local->unset = map; }

uint64_t opr_load_unset(const opr_object *object, const void *at, uint64_t size) {
    if (object->unset == NULL) return 0;
    uint64_t bits = 0;
    __builtin_memcpy(&bits, object->unset + offset_in(object, at), size);
    return object->inverted ? ~bits : bits;
}

void opr_store_unset(uint32_t site, opr_object *object, const void *at, uint64_t size, uint64_t bits) {
    uint64_t start = offset_in(object, at);
    if (object->unset != NULL || (!opr_known(bits == 0) && provide_map(object))) {
        uint64_t stored = object->inverted ? ~bits : bits;
        __builtin_memcpy(object->unset + start, &stored, size);
        return;
    }
    opr_note_set_in_result(object, start, size);
    if (opr_known(bits == 0)) return;
    /* The top bit only keeps the count defined where an engine cannot rule out 0. */
    uint64_t first = (uint64_t)__builtin_ctzll(bits | UINT64_C(1) << 63) / 8;
    opr_note_unset_in_result(site, object, start + first, bits != 0);
}

/* A function with no model may have written all of the object. */
void opr_assume_written(const opr_object *object) {
    opr_note_filled(object, (const void *)object->base, object->writable);
}
