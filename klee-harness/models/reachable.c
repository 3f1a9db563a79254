/* Code that was not written as an operator keeps blocks from one call to the next: in a static string, a
   cache, or a scanner's stack of buffers. So in a pack with C++ or with an adapter's wrappers, a block that a
   static variable still leads to is no leak. This runs after the call, and only natively. */
#include "reachable.h"

#include "start.h"

typedef struct {
    uintptr_t base;
    uint64_t size;
} opr_root;

/* The instrumenter defines this for such a pack: the writable globals, and then a size of 0. */
__attribute__((weak)) const opr_root *opr_roots;

/* Moves each of the call's blocks that this memory points into from opr_heap to the list `reached`. */
static void follow(uintptr_t base, uint64_t size, opr_object **reached) {
    for (uint64_t at = 0; at + sizeof base <= size && opr_heap != opr_start_heap; at += sizeof base) {
        uintptr_t word;
        __builtin_memcpy(&word, (const void *)(base + at), sizeof word);
        if (word == 0) continue;
        opr_object **link = &opr_heap;
        while (*link != opr_start_heap && word - (*link)->base > (*link)->extent) link = &(*link)->next;
        if (*link == opr_start_heap) continue;
        opr_object *block = *link;
        *link = block->next;
        block->next = *reached;
        *reached = block;
    }
}

static bool has_unfreed_block(void) {
    for (const opr_object *block = opr_heap; block != opr_start_heap; block = block->next)
        if (block->state == OPR_ALLOCATED) return true;
    return false;
}

void opr_forget_reachable(void) {
    if (opr_roots == NULL || !has_unfreed_block()) return;
    /* A block that cannot leak, such as one of palloc's, stays: it may lead to one that can. */
    for (opr_object **link = &opr_heap; *link != opr_start_heap;) {
        if ((*link)->state != OPR_FREED)
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    opr_object *reached = NULL;
    for (const opr_root *root = opr_roots; root->size > 0; root++) follow(root->base, root->size, &reached);
    for (const opr_object *block = opr_start_heap; block != NULL; block = block->next)
        follow(block->base, block->readable, &reached);
    while (reached != NULL) {
        const opr_object *block = reached;
        reached = block->next;
        follow(block->base, block->readable, &reached);
    }
}
