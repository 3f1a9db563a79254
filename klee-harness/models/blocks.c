/* More ways to allocate, made from those in heap.c. */
#include <errno.h>

#include "library.h"

enum { MALLOC_ALIGNMENT = 16, PAGE = 4096 };

/* As in glibc, an alignment that is no power of two is rounded up to one. */
void *opr_model_aligned_alloc(uint32_t site, size_t alignment, size_t size) {
    alignment = opr_pin(site, alignment);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    size_t power = MALLOC_ALIGNMENT;
    while (power < alignment) power *= 2;
    uint8_t *block = opr_model_malloc(site, opr_least(size, SIZE_MAX - power) + power);
    if (block == NULL) return NULL;
    /* The object shrinks to the aligned part, so that an access just outside that is a fault. */
    block += -(uintptr_t)block % power;
    opr_heap->base = (uintptr_t)block;
    opr_heap->extent = opr_heap->readable = opr_heap->writable = opr_heap->extent - power;
    return block;
}

void *opr_model_valloc(uint32_t site, size_t size) { return opr_model_aligned_alloc(site, PAGE, size); }

int opr_model_posix_memalign(uint32_t site, opr_object *object, void **result, size_t alignment,
                             size_t size) {
    alignment = opr_pin(site, alignment);
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0) return EINVAL;
    void *block = opr_model_aligned_alloc(site, alignment, size);
    if (block == NULL) return ENOMEM;
    opr_store_pointer(site, object, (void *)result, block);
    return 0;
}

void *opr_model_reallocarray(uint32_t site, opr_object *object, void *block, size_t count, size_t size) {
    size_t total;
    bool overflows = __builtin_mul_overflow(count, size, &total);
    return opr_model_realloc(site, object, block, opr_choose(overflows, SIZE_MAX, total));
}
