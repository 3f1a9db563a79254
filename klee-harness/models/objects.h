/* The table of objects behind bounds checks, and what the models of the C library share.

   This folder is linked into every pack uninstrumented, so the tracer and both engines run the same code.
   It must never branch on a secret: `if`, `&&`, `||` and `?:` may test only lengths and what the hooks
   return.

   The instrumenter turns a call of f(arguments) into opr_model_f(site, objects, arguments), with one
   object for each pointer among the arguments, wherever a function of that name is defined here. */
#ifndef OPR_OBJECTS_H
#define OPR_OBJECTS_H

#include <stddef.h>

#include "runtime/hooks.h"

enum opr_state { OPR_FIXED, OPR_ALLOCATED, OPR_FREED, OPR_NULL, OPR_POOLED };

/* The instrumenter builds these for globals, and knows the layout. */
typedef struct opr_object {
    uintptr_t base;
    uint64_t extent; /* how far a pointer may go */
    uint64_t readable, writable;
    struct opr_object *next;
    uint32_t state;
    uint32_t site;  /* of the allocation */
    uint8_t *unset; /* its map (see unset.h), or NULL if all of it is set */
    /* All ones if the map holds the opposite of each bit. Then a large new block needs no filling. */
    uint8_t inverted;
    bool is_on_heap;
} opr_object;

extern opr_object *opr_heap; /* newest first */
extern uint64_t opr_heap_used;

void opr_forget_objects(void);
const opr_object *opr_add_argument(const void *base, uint64_t size, bool writable);

void opr_check(uint32_t site, bool ok, uint32_t fault);
void opr_check_read(uint32_t site, const opr_object *object, const void *at, uint64_t size);
void opr_check_writable(uint32_t site, const opr_object *object, const void *at, uint64_t size);
/* The same, and the bytes count as set from now on. */
void opr_check_write(uint32_t site, const opr_object *object, const void *at, uint64_t size);
uint32_t opr_blame(const opr_object *object, uint32_t fault);

void *opr_model_memmove(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                        const void *from, size_t size);

const void *opr_model_memrchr(uint32_t site, opr_object *object, const uint8_t *text, int byte, size_t size);
const void *opr_model_memmem(uint32_t site, opr_object *text_object, opr_object *needle_object,
                             const uint8_t *text, size_t size, const uint8_t *needle, size_t needle_size);
void *opr_model_memset(uint32_t site, opr_object *object, void *to, int byte, size_t size);
void *opr_model_malloc(uint32_t site, size_t size);
/* The same, but its zeros count as set. */
void *opr_allocate_zeros(uint32_t site, size_t size);

/* Becomes a select instruction: a choice that is no decision. */
int64_t opr_select(bool condition, int64_t if_true, int64_t if_false);

/* The state of a comparison of two byte strings, taken from the left. */
typedef struct {
    bool same, less;
} opr_comparison;

static inline void opr_compare_next(opr_comparison *so_far, uint8_t a, uint8_t b) {
    so_far->less |= so_far->same & (a < b);
    so_far->same &= a == b;
}

static inline int opr_comparison_sign(const opr_comparison *result) {
    return (int)opr_select(result->same, 0, opr_select(result->less, -1, 1));
}

int opr_model_tolower(uint32_t site, int c);

#endif
