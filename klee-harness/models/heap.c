/* malloc and its kin. No block is reused within a call, so every use after free is seen. */
#include <errno.h>

#include "reachable.h"
#include "start.h"
#include "unset.h"

enum { HEAP_LIMIT = 256 << 20, CHARGE_PER_BLOCK = 48, LARGEST_STACK_ARRAY = 1 << 20 };

static void *no_memory(void) {
    errno = ENOMEM;
    return NULL;
}

static void *allocate(uint32_t site, uint64_t size, uint32_t state) {
    /* Decided before the size is pinned, so that a refused size is not revealed. */
    if (opr_heap_used >= HEAP_LIMIT || !opr_branch(site, size <= HEAP_LIMIT - opr_heap_used))
        return no_memory();
    size = opr_pin(site, size);
    void *block = opr_allocate(size);
    opr_object *object = opr_allocate(sizeof *object);
    object->base = (uintptr_t)block;
    object->extent = object->readable = object->writable = size;
    object->state = state;
    object->site = site;
    object->is_on_heap = true;
    object->next = opr_heap;
    opr_heap = object;
    opr_heap_used += size + CHARGE_PER_BLOCK;
    return block;
}

static void *allocate_unset(uint32_t site, uint64_t size, uint32_t state) {
    void *block = allocate(site, size, state);
    if (block != NULL) opr_make_unset(opr_heap);
    return block;
}

void *opr_model_malloc(uint32_t site, size_t size) { return allocate_unset(site, size, OPR_ALLOCATED); }

void *opr_allocate_zeros(uint32_t site, size_t size) { return allocate(site, size, OPR_ALLOCATED); }

void *opr_model_calloc(uint32_t site, size_t count, size_t size) {
    size_t total;
    if (opr_branch(site, __builtin_mul_overflow(count, size, &total))) return no_memory();
    return opr_allocate_zeros(site, total);
}

static void check_freeable(uint32_t site, const opr_object *object, const void *block) {
    opr_check(site, (object->state == OPR_ALLOCATED) & ((uintptr_t)block == object->base), OPR_INVALID_FREE);
}

void opr_model_free(uint32_t site, opr_object *object, void *block) {
    if (object->state == OPR_NULL) return;
    check_freeable(site, object, block);
    object->state = OPR_FREED;
    object->readable = object->writable = 0;
}

void *opr_model_realloc(uint32_t site, opr_object *object, void *block, size_t size) {
    if (object->state == OPR_NULL) return opr_model_malloc(site, size);
    check_freeable(site, object, block);
    if (opr_branch(site, size == 0)) {
        opr_model_free(site, object, block);
        return NULL;
    }
    void *moved = opr_model_malloc(site, size);
    if (moved == NULL) return NULL;
    uint64_t kept = opr_heap->extent < object->extent ? opr_heap->extent : object->extent;
    __builtin_memcpy(moved, block, kept);
    opr_note_copied(site, opr_heap, object, moved, block, kept);
    opr_model_free(site, object, block);
    return moved;
}

/* A variable-length array or alloca(). */
void *opr_stack_array(uint32_t site, uint64_t size) {
    opr_check(site, size <= LARGEST_STACK_ARRAY, OPR_STACK_OVERFLOW);
    void *block = allocate_unset(site, size, OPR_FIXED);
    if (block == NULL) opr_fault(site, OPR_STACK_OVERFLOW);
    return block;
}

/* The bytes that the last call did not free. `site` is set to the earliest such allocation, if any. */
uint64_t opr_leaked(uint32_t *site) {
    opr_forget_reachable();
    uint64_t bytes = 0;
    for (const opr_object *object = opr_heap; object != opr_start_heap; object = object->next) {
        if (object->state != OPR_ALLOCATED || object->site == OPR_NO_SITE) continue;
        bytes += object->extent;
        *site = object->site;
    }
    return bytes;
}
