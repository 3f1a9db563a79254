/* qsort, which in an extension is the server's own. It is not stable, and results depend on where it leaves
   equal items: hstore keeps whichever of two equal keys comes first. So this makes the same exchanges.

   It is the quicksort of Bentley and McIlroy ("Engineering a Sort Function", 1993), except that a range which
   is already in order is left as it is. Each comparison is a decision. */
#include "server.h"

/* Fewer items than the first are sorted by insertion. With more than the second, nine choose the pivot. */
enum { FEWEST_TO_SPLIT = 7, MOST_FOR_THREE_SAMPLES = 40 };

typedef int comparison(const void *, const void *);

typedef struct {
    char *items, *spare;
    size_t size;
    comparison *compare; /* or else the next one */
    qsort_arg_comparator compare_with_context;
    void *context;
} sorting;

typedef struct {
    size_t start, count;
} range;

static char *item(const sorting *job, size_t at) { return job->items + at * job->size; }

static int order(const sorting *job, size_t a, size_t b) {
    if (job->compare != NULL) return job->compare(item(job, a), item(job, b));
    return job->compare_with_context(item(job, a), item(job, b), job->context);
}

/* Whole items are copied, so that an engine can follow the pointers in them. */
static void exchange(const sorting *job, size_t a, size_t b) {
    if (a == b) return;
    memcpy(job->spare, item(job, a), job->size);
    memcpy(item(job, a), item(job, b), job->size);
    memcpy(item(job, b), job->spare, job->size);
}

/* Makes two neighbouring runs change places, by moving no more items than the shorter one has. */
static void exchange_runs(const sorting *job, size_t start, size_t middle, size_t end) {
    size_t count = Min(middle - start, end - middle);
    for (size_t i = 0; i < count; i++) exchange(job, start + i, end - count + i);
}

static void sort_by_insertion(const sorting *job, range part) {
    for (size_t next = part.start + 1; next < part.start + part.count; next++)
        for (size_t at = next; at > part.start && order(job, at - 1, at) > 0; at--) exchange(job, at, at - 1);
}

static bool is_in_order(const sorting *job, range part) {
    for (size_t at = part.start + 1; at < part.start + part.count; at++)
        if (order(job, at - 1, at) > 0) return false;
    return true;
}

static size_t median(const sorting *job, size_t a, size_t b, size_t c) {
    if (order(job, a, b) < 0) {
        if (order(job, b, c) < 0) return b;
        return order(job, a, c) < 0 ? c : a;
    }
    if (order(job, b, c) > 0) return b;
    return order(job, a, c) < 0 ? a : c;
}

static size_t median_around(const sorting *job, size_t middle, size_t step) {
    return median(job, middle - step, middle, middle + step);
}

static size_t choose_pivot(const sorting *job, range part) {
    size_t first = part.start, middle = first + part.count / 2, last = first + part.count - 1;
    if (part.count == FEWEST_TO_SPLIT) return middle;
    if (part.count > MOST_FOR_THREE_SAMPLES) {
        size_t step = part.count / 8;
        first = median_around(job, first + step, step);
        middle = median_around(job, middle, step);
        last = median_around(job, last - step, step);
    }
    return median(job, first, middle, last);
}

/* Splits a range around its first item. Items equal to that gather at both ends, and then go to the middle:

       | equal | less      | not seen yet | greater      | equal |
       start   less_start  low            high           greater_end  */
static void split(const sorting *job, range part, range *less, range *greater) {
    size_t pivot = part.start, end = part.start + part.count;
    size_t less_start = pivot + 1, low = less_start, high = end, greater_end = end;
    for (;;) {
        for (; low < high; low++) {
            int sign = order(job, low, pivot);
            if (sign > 0) break;
            if (sign == 0) exchange(job, less_start++, low);
        }
        for (; low < high; high--) {
            int sign = order(job, high - 1, pivot);
            if (sign < 0) break;
            if (sign == 0) exchange(job, high - 1, --greater_end);
        }
        if (low >= high) break;
        exchange(job, low++, --high);
    }
    exchange_runs(job, part.start, less_start, low);
    exchange_runs(job, high, greater_end, end);
    *less = (range){part.start, low - less_start};
    *greater = (range){end - (greater_end - high), greater_end - high};
}

/* Only the smaller side is sorted by recursion, which therefore stays shallow. */
static void sort_range(const sorting *job, range part) {
    while (part.count >= FEWEST_TO_SPLIT) {
        if (is_in_order(job, part)) return;
        exchange(job, part.start, choose_pivot(job, part));
        range less, greater;
        split(job, part, &less, &greater);
        sort_range(job, less.count <= greater.count ? less : greater);
        part = less.count <= greater.count ? greater : less;
    }
    sort_by_insertion(job, part);
}

static void sort(sorting job, size_t count) {
    if (count < 2) return;
    job.spare = palloc(job.size);
    sort_range(&job, (range){0, count});
    pfree(job.spare);
}

void pg_qsort(void *items, size_t count, size_t size, comparison *compare) {
    sort((sorting){.items = items, .size = size, .compare = compare}, count);
}

void qsort_arg(void *items, size_t count, size_t size, qsort_arg_comparator compare, void *context) {
    sort((sorting){.items = items, .size = size, .compare_with_context = compare, .context = context}, count);
}

void qsort_interruptible(void *items, size_t count, size_t size, qsort_arg_comparator compare,
                         void *context) {
    qsort_arg(items, count, size, compare, context);
}

int pg_qsort_strcmp(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }
