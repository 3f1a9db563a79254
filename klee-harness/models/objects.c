/* Finds the object that a pointer belongs to, and checks accesses against it.

   A pointer keeps its object while it stays in a function's local variables, however far it strays. When it
   leaves (stored, passed or returned) it must lie in its object or just past it, so that whoever receives it
   can find the object again by address. Objects never touch, so that is unambiguous. */
#include "objects.h"

#include "unset.h"

enum { STACK_LIMIT = 4 << 20, NULL_PAGE = 4096 };

extern opr_object *const opr_globals; /* from the instrumenter */
opr_object *opr_heap;
uint64_t opr_heap_used;

static opr_object arguments[OPR_MAX_ARGUMENTS + 2];
static uint32_t argument_count;
static opr_object *stack;
static uint64_t stack_used;
static opr_object null_object = {.extent = UINT64_MAX, .state = OPR_NULL};
static opr_object wild_object = {.extent = UINT64_MAX};

void opr_forget_objects(void) {
    argument_count = 0;
    stack = opr_heap = NULL;
    stack_used = opr_heap_used = 0;
}

const opr_object *opr_add_argument(const void *base, uint64_t size, bool writable) {
    opr_object *object = &arguments[argument_count++];
    object->base = (uintptr_t)base;
    object->extent = object->readable = size;
    object->writable = writable ? size : 0;
    return object;
}

void opr_push(opr_object *object, const void *base, uint64_t size) {
    object->base = (uintptr_t)base;
    object->extent = object->readable = object->writable = size;
    object->state = OPR_FIXED;
    object->unset = NULL;
    object->inverted = 0;
    object->is_on_heap = false;
    object->next = stack;
    stack = object;
}

/* Takes the first object that a function pushed, and pops all of the function's. */
void opr_pop(const opr_object *first) { stack = first->next; }

static opr_object *search(opr_object *list, uintptr_t address) {
    while (list != NULL && address - list->base > list->extent) list = list->next;
    return list;
}

opr_object *opr_lookup(const void *pointer) {
    uintptr_t address = opr_example(pointer);
    for (uint32_t i = 0; i < argument_count; i++)
        if (address - arguments[i].base <= arguments[i].extent) return &arguments[i];
    if (address < NULL_PAGE) return &null_object;
    opr_object *found = search(stack, address);
    if (found == NULL) found = search(opr_heap, address);
    if (found == NULL) found = search(opr_globals, address);
    return found != NULL ? found : &wild_object;
}

uint32_t opr_blame(const opr_object *object, uint32_t fault) {
    if (object->state == OPR_NULL) return OPR_NULL_DEREFERENCE;
    return object->state == OPR_FREED ? OPR_USE_AFTER_FREE : fault;
}

void opr_check(uint32_t site, bool ok, uint32_t fault) {
    if (!opr_branch(site, ok)) opr_fault(site, fault);
}

void opr_check_read(uint32_t site, const opr_object *object, const void *at, uint64_t size) {
    uint64_t offset = (uintptr_t)at - object->base;
    if (!opr_branch(site, (size <= object->readable) & (offset <= object->readable - size)))
        opr_fault(site, opr_blame(object, OPR_BAD_READ));
}

void opr_check_writable(uint32_t site, const opr_object *object, const void *at, uint64_t size) {
    uint64_t offset = (uintptr_t)at - object->base;
    if (!opr_branch(site, (size <= object->writable) & (offset <= object->writable - size)))
        opr_fault(site, opr_blame(object, OPR_BAD_WRITE));
    opr_wrote(offset + size);
}

void opr_check_write(uint32_t site, const opr_object *object, const void *at, uint64_t size) {
    opr_check_writable(site, object, at, size);
    opr_note_written(object, at, size);
}

void opr_check_escape(uint32_t site, const opr_object *object, const void *pointer) {
    opr_check(site, (uintptr_t)pointer - object->base <= object->extent, OPR_BAD_POINTER);
}

/* Recursion is charged a fixed size for each frame, so that it overflows at the same depth in every build. */
void opr_descend(uint32_t site, uint64_t frame) {
    stack_used += frame;
    if (stack_used > STACK_LIMIT) opr_fault(site, OPR_STACK_OVERFLOW);
}

void opr_ascend(uint64_t frame) { stack_used -= frame; }
