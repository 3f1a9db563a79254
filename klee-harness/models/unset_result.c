/* Notices a result that is not set.

   The result and its buffer start as zeros that count as set. Unset bytes may be copied there, as the rest of
   an array is behind a shorter text, and only returning one is a fault. The buffer is too large for a map, so
   just the first unset byte is remembered, until it is overwritten. */
#include "unset.h"

#define NO_OFFSET UINT64_MAX

typedef struct {
    const opr_object *object;
    uint64_t first_unset;
    uint32_t site; /* that stored it, which is the line to show */
} result_part;

static result_part value, text;
static bool may_be_unset; /* If not, the fields above that follow `object` are stale. */

void opr_watch_result(const opr_object *slot) {
    value.object = slot;
    text.object = NULL;
    may_be_unset = false;
}

void opr_watch_buffer(const opr_object *buffer) { text.object = buffer; }

static result_part *part_of(const opr_object *object) {
    if (object == value.object) return &value;
    return object == text.object ? &text : NULL;
}

void opr_note_unset_in_result(uint32_t site, const opr_object *object, uint64_t offset, bool is_unset) {
    result_part *part = part_of(object);
    if (part == NULL || opr_known(!is_unset)) return;
    if (!may_be_unset) value.first_unset = text.first_unset = NO_OFFSET;
    may_be_unset = true;
    bool is_first = is_unset & (offset < part->first_unset);
    part->first_unset = (uint64_t)opr_select(is_first, (int64_t)offset, (int64_t)part->first_unset);
    part->site = (uint32_t)opr_select(is_first, site, part->site);
}

void opr_note_set_in_result(const opr_object *object, uint64_t offset, uint64_t size) {
    result_part *part = may_be_unset ? part_of(object) : NULL;
    if (part == NULL) return;
    bool is_overwritten = part->first_unset - offset < size;
    part->first_unset = (uint64_t)opr_select(is_overwritten, (int64_t)NO_OFFSET, (int64_t)part->first_unset);
}

void opr_check_result_set(bool is_returned, const opr_slot *slot, uint64_t size) {
    if (!may_be_unset) return;
    opr_check_value_set(value.site, is_returned & (value.first_unset < size));
    if (text.object != NULL)
        opr_check_value_set(text.site, is_returned & (text.first_unset < slot->buffer.len));
}
