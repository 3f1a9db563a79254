/* date_trunc(unit, timestamp). An infinite timestamp stays as it is. */
#include "calendar.h"

static op_status moved_to(op_timestamp a, uint64_t day, uint64_t time, op_timestamp *out) {
    if (is_finite_timestamp(a) & ((int64_t)day < FIRST_DAY)) return OP_DATETIME_OVERFLOW;
    *out = (op_timestamp)choose(is_finite_timestamp(a), day * MICROSECONDS_PER_DAY + time, a);
    return OP_OK;
}

static op_status within_day(op_timestamp a, uint64_t microseconds, op_timestamp *out) {
    return moved_to(a, days_of(a), time_of_day(a) / microseconds * microseconds, out);
}

/* To a period of so many months. One such period begins with `first_year`, where the year 0 is 1 BC. */
static op_status to_months(op_timestamp a, uint64_t months, uint64_t first_year, op_timestamp *out) {
    civil date = civil_from_days(days_of(a));
    uint64_t month = 12 * date.year + date.month - 1;
    return moved_to(a, first_of_month(month - (month - 12 * first_year) % months), 0, out);
}

op_status timestamp_trunc_week(op_timestamp a, op_timestamp *out) {
    return moved_to(a, (uint64_t)days_of(a) + 1 - iso_day_of_week(days_of(a)), 0, out);
}

op_status timestamp_trunc_microseconds(op_timestamp a, op_timestamp *out) { return within_day(a, 1, out); }

op_status timestamp_trunc_milliseconds(op_timestamp a, op_timestamp *out) { return within_day(a, 1000, out); }

op_status timestamp_trunc_second(op_timestamp a, op_timestamp *out) { return within_day(a, 1000000, out); }

op_status timestamp_trunc_minute(op_timestamp a, op_timestamp *out) { return within_day(a, 60000000, out); }

op_status timestamp_trunc_hour(op_timestamp a, op_timestamp *out) { return within_day(a, 3600000000, out); }

op_status timestamp_trunc_day(op_timestamp a, op_timestamp *out) {
    return within_day(a, MICROSECONDS_PER_DAY, out);
}

op_status timestamp_trunc_month(op_timestamp a, op_timestamp *out) { return to_months(a, 1, 0, out); }

op_status timestamp_trunc_quarter(op_timestamp a, op_timestamp *out) { return to_months(a, 3, 0, out); }

op_status timestamp_trunc_year(op_timestamp a, op_timestamp *out) { return to_months(a, 12, 0, out); }

op_status timestamp_trunc_decade(op_timestamp a, op_timestamp *out) { return to_months(a, 120, 0, out); }

op_status timestamp_trunc_century(op_timestamp a, op_timestamp *out) { return to_months(a, 1200, 1, out); }

op_status timestamp_trunc_millennium(op_timestamp a, op_timestamp *out) {
    return to_months(a, 12000, 1, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
