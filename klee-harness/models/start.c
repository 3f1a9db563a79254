/* The state from which every call starts, in a pack that has constructors. `build` runs them once, and keeps
   what they leave in globals and on the heap (see instrumenter/start_state.cpp). */
#include "start.h"

/* The instrumenter gives these their values. */
const opr_start_part *opr_start_parts;
uint64_t opr_start_part_count;

const opr_object *opr_start_heap;

void opr_restore_start_state(void) {
    for (uint64_t i = 0; i < opr_start_part_count; i++)
        __builtin_memcpy(opr_start_parts[i].place, opr_start_parts[i].content, opr_start_parts[i].size);
}

void opr_before_constructors(void) {
    opr_reset_globals();
    opr_forget_objects();
}

/* Blocks that are no longer in use are forgotten, so that no call has to restore them. */
void opr_after_constructors(void) {
    for (opr_object **link = &opr_heap; *link != NULL;) {
        if ((*link)->state == OPR_FREED)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    /* An operator that makes no unset memory keeps no maps up to date, so what is left counts as set. */
    for (opr_object *block = opr_heap; block != NULL; block = block->next) {
        block->unset = NULL;
        block->inverted = 0;
    }
    opr_start_heap = opr_heap;
    opr_heap_used = 0;
}
