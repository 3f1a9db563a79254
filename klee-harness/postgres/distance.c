/* The edit distance of two texts. Its path shows only how many characters each has. */
#include "server.h"

#include "mb/pg_wchar.h"
#include "utils/varlena.h"

/* The server's limit for a caller that is not trusted. */
enum { MOST_CHARACTERS = 255 };

typedef struct {
    int insertion, deletion, substitution;
} costs;

static uint32_t *code_points(const char *at, int count) {
    uint32_t *codes = palloc(count * sizeof *codes);
    for (int i = 0; i < count; i++) {
        codes[i] = op_pg_code_point(at);
        at += pg_mblen(at);
    }
    return codes;
}

/* After round i, row[j] is the cost of turning the first i characters into the target's first j. */
static int cheapest(const uint32_t *source, int source_count, const uint32_t *target, int target_count,
                    costs cost) {
    int *row = palloc((target_count + 1) * sizeof *row);
    for (int j = 0; j <= target_count; j++) row[j] = j * cost.insertion;
    for (int i = 1; i <= source_count; i++) {
        int diagonal = row[0], left = i * cost.deletion;
        uint32_t character = source[i - 1];
        row[0] = left;
        for (int j = 1; j <= target_count; j++) {
            int above = row[j];
            int substituted = diagonal + (int)choose(character == target[j - 1], 0, cost.substitution);
            left = (int)smaller(substituted, smaller(left + cost.insertion, above + cost.deletion));
            row[j] = left;
            diagonal = above;
        }
    }
    return row[target_count];
}

/* A distance above the limit is given as one more than the limit. A negative limit is none. */
int varstr_levenshtein_less_equal(const char *source, int source_size, const char *target, int target_size,
                                  int insertion, int deletion, int substitution, int limit, bool is_trusted) {
    int source_count = pg_mbstrlen_with_len(source, source_size);
    int target_count = pg_mbstrlen_with_len(target, target_size);
    /* The server applies neither the limit nor the check of lengths to an empty text. */
    if ((source_count == 0) | (target_count == 0)) return target_count * insertion + source_count * deletion;
    if (!is_trusted & (larger(source_count, target_count) > MOST_CHARACTERS)) op_pg_fail("22023");
    int distance =
        cheapest(code_points(source, source_count), source_count, code_points(target, target_count),
                 target_count, (costs){insertion, deletion, substitution});
    return (int)choose((limit >= 0) & (distance > limit), limit + 1, distance);
}

int varstr_levenshtein(const char *source, int source_size, const char *target, int target_size,
                       int insertion, int deletion, int substitution, bool is_trusted) {
    return varstr_levenshtein_less_equal(source, source_size, target, target_size, insertion, deletion,
                                         substitution, -1, is_trusted);
}
