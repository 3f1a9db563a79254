/* Which bits of memory the operator has not set yet.

   An object may have a map with one bit for each of its own. Writing sets bits, copying carries their state
   along, and only a *use* of an unset bit is a fault. instrumenter/unset.hpp follows the bits through
   variables. The memory itself is zeroed all the same, so results never depend on what ran before.

   A model need do nothing for what it writes after opr_check_write. Addresses and sizes may be symbolic,
   except for a size that is called `pinned` or `most`. */
#ifndef OPR_UNSET_H
#define OPR_UNSET_H

#include "noticed.h"

/* Notices a use of uninitialized memory if any of the first `size` of `most` readable bytes is not set. */
void opr_check_set(uint32_t site, const opr_object *object, const void *at, uint64_t size, uint64_t most);
void opr_check_value_set(uint32_t site, bool is_unset);

/* For a loop that decides on one byte after another. */
static inline bool opr_is_unset(const opr_object *object, const uint8_t *at) {
    if (object->unset == NULL) return false;
    return object->unset[(uintptr_t)at - object->base] != object->inverted;
}

static inline bool opr_is_either_unset(const opr_object *a_object, const opr_object *b_object,
                                       const uint8_t *a, const uint8_t *b) {
    bool in_a = opr_is_unset(a_object, a), in_b = opr_is_unset(b_object, b);
    return in_a | in_b;
}

/* Makes all of a new block unset. */
void opr_make_unset(opr_object *block);
void opr_note_written(const opr_object *object, const void *at, uint64_t size);
void opr_note_filled(const opr_object *object, const void *at, uint64_t pinned);
void opr_note_copied(uint32_t site, opr_object *to_object, const opr_object *from_object, const void *to,
                     const void *from, uint64_t pinned);

/* The rest is in unset_result.c. */

void opr_watch_result(const opr_object *slot);
void opr_watch_buffer(const opr_object *buffer);
/* Both do nothing for an object that is no part of the result. */
void opr_note_unset_in_result(uint32_t site, const opr_object *object, uint64_t offset, bool is_unset);
void opr_note_set_in_result(const opr_object *object, uint64_t offset, uint64_t size);
/* Notices a result that has unset bits. `size` is how many bytes of the slot hold the value. */
void opr_check_result_set(bool is_returned, const opr_slot *slot, uint64_t size);

#endif
