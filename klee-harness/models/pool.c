/* A pool holds blocks of malloc's that end with the call, and so are no leak, as PostgreSQL's palloc does
   (postgres/memory.c). A block must be taken out of the pool before it can be freed, so that a block given
   to the wrong one of free and pfree is a fault. */
#include "objects.h"

void opr_model_op_pool_give(uint32_t site, opr_object *object, void *block) {
    (void)site;
    (void)block;
    object->state = OPR_POOLED;
}

void opr_model_op_pool_take(uint32_t site, opr_object *object, void *block) {
    opr_check(site, (object->state == OPR_POOLED) & ((uintptr_t)block == object->base),
              object->state == OPR_NULL ? OPR_NULL_DEREFERENCE : OPR_INVALID_FREE);
    object->state = OPR_ALLOCATED;
}
