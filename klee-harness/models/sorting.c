/* qsort and bsearch. Each comparison is a decision, because an item may hold a pointer, and an engine must
   know which object that belongs to. Both compare the same items as glibc, in the same order. */
#include "library.h"

typedef int comparison(const void *, const void *);
typedef int comparison_with_context(const void *, const void *, void *);

typedef struct {
    uint32_t site;
    uint8_t *items;
    size_t size;
    comparison *compare; /* or else the next one */
    comparison_with_context *compare_with_context;
    void *context;
} sorting;

static bool is_in_order(const sorting *job, uint32_t first, uint32_t second) {
    const uint8_t *a = job->items + first * job->size, *b = job->items + second * job->size;
    int order = job->compare != NULL ? job->compare(a, b) : job->compare_with_context(a, b, job->context);
    return opr_branch(job->site, order <= 0);
}

/* A merge sort of the items' numbers, so equal items keep their order. */
static void sort_numbers(const sorting *job, uint32_t *numbers, uint32_t *spare, size_t count) {
    if (count < 2) return;
    size_t half = count / 2, left = 0, right = half;
    sort_numbers(job, numbers, spare, half);
    sort_numbers(job, numbers + half, spare, count - half);
    for (size_t i = 0; i < count; i++) {
        bool takes_left = right == count || (left < half && is_in_order(job, numbers[left], numbers[right]));
        spare[i] = takes_left ? numbers[left++] : numbers[right++];
    }
    __builtin_memcpy(numbers, spare, count * sizeof *numbers);
}

static void sort(sorting job, opr_object *object, size_t count) {
    uint32_t site = job.site;
    count = opr_pin(site, count);
    job.size = opr_pin(site, job.size);
    if (count < 2 || job.size == 0) return;
    if (job.compare == NULL && job.compare_with_context == NULL) opr_fault(site, OPR_NULL_DEREFERENCE);
    size_t total;
    if (__builtin_mul_overflow(count, job.size, &total)) opr_fault(site, opr_blame(object, OPR_BAD_READ));
    opr_check_read(site, object, job.items, total);

    uint32_t *numbers = opr_allocate(2 * count * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++) numbers[i] = i;
    sort_numbers(&job, numbers, numbers + count, count);

    /* Allocated only now, or it would leak if the comparison ended the call. */
    uint8_t *unsorted = opr_model_malloc(site, total);
    if (unsorted == NULL) opr_fault(site, OPR_CRASH);
    opr_object *unsorted_object = opr_heap;
    opr_model_memmove(site, unsorted_object, object, unsorted, job.items, total);
    for (size_t i = 0; i < count; i++)
        opr_model_memmove(site, object, unsorted_object, job.items + i * job.size,
                          unsorted + numbers[i] * job.size, job.size);
    opr_model_free(site, unsorted_object, unsorted);
}

void opr_model_qsort(uint32_t site, opr_object *object, OPR_UNUSED opr_object *function_object, void *items,
                     size_t count, size_t size, comparison *compare) {
    sort((sorting){site, items, size, compare, NULL, NULL}, object, count);
}

void opr_model_qsort_r(uint32_t site, opr_object *object, OPR_UNUSED opr_object *function_object,
                       OPR_UNUSED opr_object *context_object, void *items, size_t count, size_t size,
                       comparison_with_context *compare, void *context) {
    sort((sorting){site, items, size, NULL, compare, context}, object, count);
}

const void *opr_model_bsearch(uint32_t site, OPR_UNUSED opr_object *key_object, opr_object *object,
                              OPR_UNUSED opr_object *function_object, const void *key, const uint8_t *items,
                              size_t count, size_t size, comparison *compare) {
    size = opr_pin(site, size);
    for (size_t low = 0, high = opr_pin(site, count); low < high;) {
        size_t middle = (low + high) / 2;
        const uint8_t *item = items + middle * size;
        opr_check_read(site, object, item, size);
        if (compare == NULL) opr_fault(site, OPR_NULL_DEREFERENCE);
        int order = compare(key, item);
        if (opr_branch(site, order == 0)) return item;
        if (opr_branch(site, order < 0))
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
