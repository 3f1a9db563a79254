/* palloc and its kin. Each block is one of malloc's, of exactly the size asked for, so every access is
   checked. It is then given to a pool, which ends with the call: see models/pool.c. */
#include "server.h"

#include "utils/memutils.h"

/* A context only says whether its blocks would outlive the call. Nothing may look inside one. */
static MemoryContextData top_context, call_context;
MemoryContext TopMemoryContext = &top_context;
MemoryContext CurrentMemoryContext = &top_context;

#include "pool.h"

void op_pg_begin(void) {
    CurrentMemoryContext = &call_context;
    op_pg_has_ascii_arguments = true;
}

void op_pg_end(void) { empty_pool(); }

static Size checked_size(Size size) {
    if (!AllocSizeIsValid(size)) op_pg_fail("XX000");
    return size;
}

static void *pooled(MemoryContext context, void *block) {
    if (block == NULL) op_pg_fail("53200");
    give(context, block);
    return block;
}

void *MemoryContextAlloc(MemoryContext context, Size size) {
    return pooled(context, malloc(checked_size(size)));
}

void *MemoryContextAllocZero(MemoryContext context, Size size) {
    return pooled(context, calloc(1, checked_size(size)));
}

void *MemoryContextAllocZeroAligned(MemoryContext context, Size size) {
    return MemoryContextAllocZero(context, size);
}

void *palloc(Size size) { return MemoryContextAlloc(CurrentMemoryContext, size); }
void *palloc0(Size size) { return MemoryContextAllocZero(CurrentMemoryContext, size); }

void *repalloc(void *block, Size size) {
    checked_size(size);
    MemoryContext context = take(block);
    /* realloc would free the block and return none. */
    if (size == 0) {
        free(block);
        return MemoryContextAlloc(context, 0);
    }
    void *moved = realloc(block, size);
    if (moved == NULL) free(block);
    return pooled(context, moved);
}

void pfree(void *block) {
    take(block);
    free(block);
}

Size add_size(Size a, Size b) {
    Size sum;
    if (__builtin_add_overflow(a, b, &sum)) op_pg_fail("54000");
    return sum;
}

Size mul_size(Size a, Size b) {
    Size product;
    if (__builtin_mul_overflow(a, b, &product)) op_pg_fail("54000");
    return product;
}

/* palloc_array and its kin expand to these. */
void *palloc_mul(Size count, Size size) { return palloc(mul_size(count, size)); }
void *palloc0_mul(Size count, Size size) { return palloc0(mul_size(count, size)); }
void *repalloc_mul(void *block, Size count, Size size) { return repalloc(block, mul_size(count, size)); }

char *MemoryContextStrdup(MemoryContext context, const char *string) {
    Size size = strlen(string) + 1;
    return memcpy(MemoryContextAlloc(context, size), string, size);
}

char *pstrdup(const char *string) { return MemoryContextStrdup(CurrentMemoryContext, string); }

char *pnstrdup(const char *string, Size limit) {
    Size length = strnlen(string, limit);
    return memcpy(palloc0(length + 1), string, length);
}

/* A new context is its parent, so its blocks last as long as the parent's. */
MemoryContext AllocSetContextCreateInternal(MemoryContext parent, const char *name, Size least, Size first,
                                            Size most) {
    return parent;
}

void MemoryContextReset(MemoryContext context) {}
void MemoryContextDelete(MemoryContext context) {}
