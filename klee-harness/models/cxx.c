/* What C++ asks of the checks: faults that its library finds, the scopes of variables, and the part of a
   vector's block that is in use. */
#include "objects.h"

opr_object *opr_lookup(const void *pointer);
void opr_model_free(uint32_t site, opr_object *object, void *block);

uint32_t opr_model_op_cxx_current_site(uint32_t site) { return site; }

void opr_model_op_cxx_uncaught(uint32_t site, uint32_t site_of_throw) {
    (void)site;
    opr_fault(site_of_throw, OPR_UNCAUGHT_EXCEPTION);
}

uint64_t opr_model_op_cxx_pin(uint32_t site, uint64_t value) { return opr_pin(site, value); }

/* A precondition of the library is broken. */
void opr_model_op_cxx_fault(uint32_t site, uint32_t fault) { opr_fault(site, fault); }

void opr_start_scope(opr_object *variable) {
    variable->state = OPR_FIXED;
    variable->readable = variable->writable = variable->extent;
}

void opr_end_scope(opr_object *variable) {
    variable->state = OPR_FREED;
    variable->readable = variable->writable = 0;
}

/* Gives the pointer back, unless its object is dead. Then it gives one into a freed block of the same size.
 */
const void *opr_outlive(uint32_t site, const void *pointer) {
    const opr_object *object = opr_lookup(pointer);
    if (object->state != OPR_FREED) return pointer;
    uint8_t *block = opr_model_malloc(site, object->extent);
    if (block == NULL) opr_fault(site, OPR_USE_AFTER_FREE);
    opr_model_free(site, opr_heap, block);
    return block + ((uintptr_t)pointer - object->base);
}

/* A vector says this to AddressSanitizer whenever its size changes. A program's own operator new may have
   given it only a part of a block, and then the rest must stay in use. */
void opr_model___sanitizer_annotate_contiguous_container(uint32_t site, opr_object *block,
                                                         opr_object *unused_1, opr_object *unused_2,
                                                         opr_object *unused_3, const void *start,
                                                         const void *end, const void *old_end_of_use,
                                                         const void *end_of_use) {
    (void)unused_1, (void)unused_2, (void)unused_3, (void)old_end_of_use;
    if (block->state != OPR_ALLOCATED) return;
    if (!opr_branch(site,
                    ((uintptr_t)start == block->base) & ((uintptr_t)end - block->base == block->extent)))
        return;
    block->readable = block->writable = opr_pin(site, (uintptr_t)end_of_use - block->base);
}
