/* Ordinary operators whose paths are hard to solve. ci/bench_hard.py measures them. */
#include "operator.h"

#include <stdlib.h>

/* Whether a text has this FNV-1a checksum. */
op_status has_checksum(op_text text, int64_t checksum, bool *out) {
    uint64_t hash = 14695981039346656037ULL;
    for (uint32_t i = 0; i < text.len; i++) hash = (hash ^ text.data[i]) * 1099511628211ULL;
    *out = (int64_t)hash == checksum;
    return OP_OK;
}

static int32_t smaller(int32_t a, int32_t b) {
    if (a < b) return a;
    return b;
}

op_status edit_distance(op_text a, op_text b, int32_t *out) {
    int32_t *row = malloc((b.len + 1) * sizeof *row);
    if (row == NULL) return OP_RESULT_TOO_LONG;
    for (uint32_t j = 0; j <= b.len; j++) row[j] = (int32_t)j;
    for (uint32_t i = 1; i <= a.len; i++) {
        int32_t diagonal = row[0];
        row[0] = (int32_t)i;
        for (uint32_t j = 1; j <= b.len; j++) {
            int32_t cost = a.data[i - 1] == b.data[j - 1] ? 0 : 1;
            int32_t best = smaller(smaller(row[j] + 1, row[j - 1] + 1), diagonal + cost);
            diagonal = row[j];
            row[j] = best;
        }
    }
    *out = row[b.len];
    free(row);
    return OP_OK;
}

/* Its result is plaintext, so the path has a condition on the whole table. */
op_status is_near(op_text a, op_text b, bool *out) {
    int32_t distance = 0;
    op_status status = edit_distance(a, b, &distance);
    *out = distance <= 2;
    return status;
}

static int32_t days_before(int32_t year) {
    int32_t past = year - 1;
    return past * 365 + past / 4 - past / 100 + past / 400;
}

static int32_t weeks_in(int32_t year) {
    int32_t first_weekday = days_before(year) % 7;
    bool is_leap = (year % 4 == 0 && year % 100 != 0) || year % 400 == 0;
    return first_weekday == 3 || (is_leap && first_weekday == 2) ? 53 : 52;
}

/* The week of ISO 8601. The first days of January may belong to the last week of the year before. */
op_status iso_week(op_date date, int32_t *out) {
    if (date < -730119 || date > 2921939) return OP_DATETIME_OVERFLOW;
    int32_t days = date + 730119; /* since Monday, 1 January of the year 1 */
    int32_t year = (int32_t)((int64_t)days * 400 / 146097) + 1;
    if (days_before(year + 1) <= days) year++;
    int32_t day_of_year = days - days_before(year) + 1, weekday = days % 7 + 1;
    int32_t week = (day_of_year - weekday + 10) / 7;
    if (week < 1)
        week = weeks_in(year - 1);
    else if (week > weeks_in(year))
        week = 1;
    *out = week;
    return OP_OK;
}
