/* date. The type's two extreme values are -infinity and infinity. */
#include "calendar.h"

op_status date_eq(op_date a, op_date b, bool *out) { return answer(a == b, out); }
op_status date_ne(op_date a, op_date b, bool *out) { return answer(a != b, out); }
op_status date_lt(op_date a, op_date b, bool *out) { return answer(a < b, out); }
op_status date_le(op_date a, op_date b, bool *out) { return answer(a <= b, out); }
op_status date_gt(op_date a, op_date b, bool *out) { return answer(a > b, out); }
op_status date_ge(op_date a, op_date b, bool *out) { return answer(a >= b, out); }

op_status date_cmp(op_date a, op_date b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status date_min(op_date a, op_date b, op_date *out) {
    *out = (op_date)smaller(a, b);
    return OP_OK;
}

op_status date_max(op_date a, op_date b, op_date *out) {
    *out = (op_date)larger(a, b);
    return OP_OK;
}

static op_status shift(op_date a, int64_t days, op_date *out) {
    int64_t moved = a + days;
    if (is_finite_date(a) & ((moved < FIRST_DAY) | (moved >= END_OF_DATES))) return OP_DATETIME_OVERFLOW;
    *out = (op_date)choose(is_finite_date(a), moved, a);
    return OP_OK;
}

op_status date_add_days(op_date a, int32_t days, op_date *out) { return shift(a, days, out); }

op_status date_sub_days(op_date a, int32_t days, op_date *out) { return shift(a, -(int64_t)days, out); }

/* The days from b to a. */
op_status date_sub(op_date a, op_date b, int32_t *out) {
    if (!is_finite_date(a) | !is_finite_date(b)) return OP_DATETIME_OVERFLOW;
    if (__builtin_sub_overflow(a, b, out)) return OP_DATETIME_OVERFLOW;
    return OP_OK;
}

op_status date_to_timestamp(op_date a, op_timestamp *out) {
    if (is_finite_date(a) & ((a < FIRST_DAY) | (a >= END_OF_TIMESTAMP_DAYS))) return OP_DATETIME_OVERFLOW;
    uint64_t infinity = choose(a < 0, INT64_MIN, INT64_MAX);
    *out = (op_timestamp)choose(is_finite_date(a), (uint64_t)a * MICROSECONDS_PER_DAY, infinity);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
