/* extract(field from value). The result is a decimal, as in PostgreSQL. There a field that goes round,
   such as the month, is NULL for an infinite value. One that only grows is Infinity, which no decimal holds.
 */
#include "calendar.h"

static const uint64_t SECONDS_FROM_1970 = 946684800;

/* What an infinite value gives. */
static const op_status GOES_ROUND = OP_NULL;
static const op_status GROWS = OP_NOT_SUPPORTED;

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

static uint64_t day_of_week(int64_t days) { return iso_day_of_week(days) % 7; }

/* An ISO week belongs to the year of its Thursday. */
static int64_t thursday_of(int64_t days) { return (int64_t)((uint64_t)days + 4 - iso_day_of_week(days)); }

static uint64_t week_of(int64_t days) { return (day_of_year(thursday_of(days)) + 6) / 7; }

static uint64_t iso_year_of(int64_t days) { return year_of(thursday_of(days)); }

static uint64_t decade_of(int64_t days) { return civil_from_days(days).year / 10 - YEAR_ZERO / 10; }

/* The first century and the first millennium begin with the year 1, and those before them are -1. */
static uint64_t period_of(int64_t days, uint64_t years) {
    uint64_t year = civil_from_days(days).year;
    return (year - 1) / years - YEAR_ZERO / years + (year > YEAR_ZERO);
}

static op_status of_date(op_date a, uint64_t field, op_status infinite, op_decimal *out) {
    if (!is_finite_date(a)) return infinite;
    *out = (op_decimal){(int64_t)field, 0};
    return OP_OK;
}

static op_status of_timestamp(op_timestamp a, uint128 field, int32_t scale, op_status infinite,
                              op_decimal *out) {
    if (!is_finite_timestamp(a)) return infinite;
    *out = (op_decimal){(__int128)field, scale};
    return OP_OK;
}

op_status date_extract_year(op_date a, op_decimal *out) { return of_date(a, year_of(a), GROWS, out); }

op_status date_extract_quarter(op_date a, op_decimal *out) {
    return of_date(a, quarter_of(a), GOES_ROUND, out);
}

op_status date_extract_month(op_date a, op_decimal *out) { return of_date(a, month_of(a), GOES_ROUND, out); }

op_status date_extract_week(op_date a, op_decimal *out) { return of_date(a, week_of(a), GOES_ROUND, out); }

op_status date_extract_day(op_date a, op_decimal *out) { return of_date(a, day_of(a), GOES_ROUND, out); }

op_status date_extract_doy(op_date a, op_decimal *out) { return of_date(a, day_of_year(a), GOES_ROUND, out); }

op_status date_extract_dow(op_date a, op_decimal *out) { return of_date(a, day_of_week(a), GOES_ROUND, out); }

op_status date_extract_isodow(op_date a, op_decimal *out) {
    return of_date(a, iso_day_of_week(a), GOES_ROUND, out);
}

op_status date_extract_epoch(op_date a, op_decimal *out) {
    return of_date(a, (uint64_t)a * 86400 + SECONDS_FROM_1970, GROWS, out);
}

op_status date_extract_isoyear(op_date a, op_decimal *out) { return of_date(a, iso_year_of(a), GROWS, out); }

op_status date_extract_decade(op_date a, op_decimal *out) { return of_date(a, decade_of(a), GROWS, out); }

op_status date_extract_century(op_date a, op_decimal *out) {
    return of_date(a, period_of(a, 100), GROWS, out);
}

op_status date_extract_millennium(op_date a, op_decimal *out) {
    return of_date(a, period_of(a, 1000), GROWS, out);
}

op_status date_extract_julian(op_date a, op_decimal *out) {
    return of_date(a, (uint64_t)a - FIRST_DAY, GROWS, out);
}

op_status timestamp_extract_year(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)year_of(days_of(a)), 0, GROWS, out);
}

op_status timestamp_extract_quarter(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, quarter_of(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_month(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, month_of(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_week(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, week_of(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_day(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_doy(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of_year(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_dow(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, day_of_week(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_isodow(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, iso_day_of_week(days_of(a)), 0, GOES_ROUND, out);
}

op_status timestamp_extract_hour(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) / 3600000000, 0, GOES_ROUND, out);
}

op_status timestamp_extract_minute(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) / 60000000 % 60, 0, GOES_ROUND, out);
}

op_status timestamp_extract_second(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) % 60000000, 6, GOES_ROUND, out);
}

op_status timestamp_extract_epoch(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (uint128)a + (uint128)SECONDS_FROM_1970 * 1000000, 6, GROWS, out);
}

op_status timestamp_extract_isoyear(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)iso_year_of(days_of(a)), 0, GROWS, out);
}

op_status timestamp_extract_decade(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)decade_of(days_of(a)), 0, GROWS, out);
}

op_status timestamp_extract_century(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)period_of(days_of(a), 100), 0, GROWS, out);
}

op_status timestamp_extract_millennium(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, (int64_t)period_of(days_of(a), 1000), 0, GROWS, out);
}

op_status timestamp_extract_milliseconds(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) % 60000000, 3, GOES_ROUND, out);
}

op_status timestamp_extract_microseconds(op_timestamp a, op_decimal *out) {
    return of_timestamp(a, time_of_day(a) % 60000000, 0, GOES_ROUND, out);
}

op_status date_isfinite(op_date a, bool *out) { return answer(is_finite_date(a), out); }

op_status timestamp_isfinite(op_timestamp a, bool *out) { return answer(is_finite_timestamp(a), out); }

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
