/* extract(field from value). The result is a decimal, as in PostgreSQL. There an infinite value gives NULL or
   Infinity; a decimal holds neither, so here it gives OP_NOT_SUPPORTED. */
#include "calendar.h"

static const uint64_t SECONDS_FROM_1970 = 946684800;

/* There is no year 0: 1 BC is -1. */
static uint64_t year_of(int64_t days) {
    uint64_t year = civil_from_days(days).year;
    return year - YEAR_ZERO - (year <= YEAR_ZERO);
}

static uint64_t month_of(int64_t days) { return civil_from_days(days).month; }

static uint64_t quarter_of(int64_t days) { return (month_of(days) + 2) / 3; }

static uint64_t day_of(int64_t days) { return civil_from_days(days).day; }

static uint64_t day_of_year(int64_t days) {
    return (uint64_t)days - first_of_month(civil_from_days(days).year * 12) + 1;
}

/* Monday is 1 and Sunday 7. Day 0 is a Saturday, and an era is a whole number of weeks. */
static uint64_t iso_day_of_week(int64_t days) {
    return ((uint64_t)days + ERAS_BEFORE_ZERO * DAYS_PER_ERA + 5) % 7 + 1;
}

static uint64_t day_of_week(int64_t days) { return iso_day_of_week(days) % 7; }

/* An ISO week belongs to the year of its Thursday. */
static uint64_t week_of(int64_t days) {
    return (day_of_year((int64_t)((uint64_t)days + 4 - iso_day_of_week(days))) + 6) / 7;
}

static op_status of_date(op_date a, uint64_t field, op_decimal *out) {
    if (!is_finite_date(a)) return OP_NOT_SUPPORTED;
    *out = (op_decimal){(int64_t)field, 0};
    return OP_OK;
}

static op_status of_timestamp(op_timestamp a, uint128 field, int32_t scale, op_decimal *out) {
    if (!is_finite_timestamp(a)) return OP_NOT_SUPPORTED;
    *out = (op_decimal){(__int128)field, scale};
    return OP_OK;
}

op_status date_extract_year(op_date a, op_decimal *out) { return of_date(a, year_of(a), out); }

op_status date_extract_quarter(op_date a, op_decimal *out) { return of_date(a, quarter_of(a), out); }

op_status date_extract_month(op_date a, op_decimal *out) { return of_date(a, month_of(a), out); }

op_status date_extract_week(op_date a, op_decimal *out) { return of_date(a, week_of(a), out); }

op_status date_extract_day(op_date a, op_decimal *out) { return of_date(a, day_of(a), out); }

op_status date_extract_doy(op_date a, op_decimal *out) { return of_date(a, day_of_year(a), out); }

op_status date_extract_dow(op_date a, op_decimal *out) { return of_date(a, day_of_week(a), out); }

op_status date_extract_isodow(op_date a, op_decimal *out) { return of_date(a, iso_day_of_week(a), out); }

op_status date_extract_epoch(op_date a, op_decimal *out) {
    return of_date(a, (uint64_t)a * 86400 + SECONDS_FROM_1970, out);
}

op_status timestamp_extract_year(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)year_of(days_of(a)), 0, out);
}

op_status timestamp_extract_quarter(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, quarter_of(days_of(a)), 0, out);
}

op_status timestamp_extract_month(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, month_of(days_of(a)), 0, out);
}

op_status timestamp_extract_week(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, week_of(days_of(a)), 0, out);
}

op_status timestamp_extract_day(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of(days_of(a)), 0, out);
}

op_status timestamp_extract_doy(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of_year(days_of(a)), 0, out);
}

op_status timestamp_extract_dow(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of_week(days_of(a)), 0, out);
}

op_status timestamp_extract_isodow(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, iso_day_of_week(days_of(a)), 0, out);
}

op_status timestamp_extract_hour(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) / 3600000000, 0, out);
}

op_status timestamp_extract_minute(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) / 60000000 % 60, 0, out);
}

op_status timestamp_extract_second(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) % 60000000, 6, out);
}

op_status timestamp_extract_epoch(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (uint128)a + (uint128)SECONDS_FROM_1970 * 1000000, 6, out);
}
