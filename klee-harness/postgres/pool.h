/* The part of memory.c that remembers which blocks end with the call. */

#ifndef OPR_SANITIZED
void op_pool_give(void *block);
void op_pool_take(void *block);

static void give(MemoryContext context, void *block) { op_pool_give(block); }

static MemoryContext take(void *block) {
    op_pool_take(block);
    return CurrentMemoryContext;
}

static void empty_pool(void) {}
#else
/* Under `run --sanitize` no model runs, and one process serves many calls.
   Globals are not reset there, so a block of the top context, to which one may point, is never freed. */
#include <sanitizer/lsan_interface.h>

static void **blocks;
static size_t block_count, block_room;

static void give(MemoryContext context, void *block) {
    if (context == TopMemoryContext) {
        __lsan_ignore_object(block);
        return;
    }
    if (block_count == block_room) {
        block_room = 2 * block_room + 64;
        blocks = realloc(blocks, block_room * sizeof *blocks);
    }
    blocks[block_count++] = block;
}

/* Returns the context that the block was in. */
static MemoryContext take(void *block) {
    /* The server reads a block's header, which crashes for a null pointer. */
    if (block == NULL) (void)*(volatile char *)block;
    for (size_t i = block_count; i > 0; i--) {
        if (blocks[i - 1] != block) continue;
        blocks[i - 1] = blocks[--block_count];
        return &call_context;
    }
    return TopMemoryContext;
}

static void empty_pool(void) {
    while (block_count > 0) free(blocks[--block_count]);
}
#endif
