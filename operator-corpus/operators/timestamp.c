/* timestamp, without time zone. The type's two extreme values are -infinity and infinity. */
#include "calendar.h"

op_status timestamp_eq(op_timestamp a, op_timestamp b, bool *out) { return answer(a == b, out); }
op_status timestamp_ne(op_timestamp a, op_timestamp b, bool *out) { return answer(a != b, out); }
op_status timestamp_lt(op_timestamp a, op_timestamp b, bool *out) { return answer(a < b, out); }
op_status timestamp_le(op_timestamp a, op_timestamp b, bool *out) { return answer(a <= b, out); }
op_status timestamp_gt(op_timestamp a, op_timestamp b, bool *out) { return answer(a > b, out); }
op_status timestamp_ge(op_timestamp a, op_timestamp b, bool *out) { return answer(a >= b, out); }

op_status timestamp_cmp(op_timestamp a, op_timestamp b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status timestamp_min(op_timestamp a, op_timestamp b, op_timestamp *out) {
    *out = smaller(a, b);
    return OP_OK;
}

op_status timestamp_max(op_timestamp a, op_timestamp b, op_timestamp *out) {
    *out = larger(a, b);
    return OP_OK;
}

op_status timestamp_to_date(op_timestamp a, op_date *out) {
    uint64_t infinity = choose(a < 0, INT32_MIN, INT32_MAX);
    *out = (op_date)choose(is_finite_timestamp(a), days_of(a), infinity);
    return OP_OK;
}

static bool is_timestamp_day(int64_t day) { return (day >= FIRST_DAY) & (day < END_OF_TIMESTAMP_DAYS); }

/* Adds an interval's three parts in turn, and each must leave a valid timestamp. A month keeps the day,
   or takes the last one that it has: January 31 and a month is February 28 or 29. */
op_status timestamp_add_interval(op_timestamp a, int32_t months, int32_t days, int64_t microseconds,
                                 op_timestamp *out) {
    civil start = civil_from_days(days_of(a));
    uint64_t month = start.year * 12 + start.month - 1 + (uint64_t)months;
    uint64_t last_day = first_of_month(month + 1) - 1;
    int64_t after_months = smaller((int64_t)(first_of_month(month) + start.day - 1), (int64_t)last_day);
    int64_t after_days = (int64_t)((uint64_t)after_months + (uint64_t)days);
    int64_t before = (int64_t)((uint64_t)after_days * MICROSECONDS_PER_DAY + time_of_day(a));
    int64_t after = 0;
    bool wrapped = __builtin_add_overflow(before, microseconds, &after);
    bool valid = is_timestamp_day(after_months) & is_timestamp_day(after_days) & !wrapped &
                 is_timestamp_day(days_of(after));
    if (is_finite_timestamp(a) & !valid) return OP_DATETIME_OVERFLOW;
    *out = (op_timestamp)choose(is_finite_timestamp(a), after, a);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
