/* Casts of dates and timestamps to text, as under DateStyle ISO. */
#include "calendar.h"
#include "spelling.h"

op_status timestamptz_at_zone(op_timestamptz a, op_bytea zone, op_timestamp *out);

static void put_date(spelling *text, bool belongs, civil date) {
    uint64_t year = choose(date.year > YEAR_ZERO, date.year - YEAR_ZERO, YEAR_ZERO + 1 - date.year);
    put_number(text, belongs, (uint32_t)year, 1000000, 1000);
    put(text, belongs, '-');
    put_number(text, belongs, (uint32_t)date.month, 10, 10);
    put(text, belongs, '-');
    put_number(text, belongs, (uint32_t)date.day, 10, 10);
}

static void put_time(spelling *text, bool belongs, uint64_t microseconds) {
    uint32_t seconds = (uint32_t)(microseconds / 1000000);
    uint32_t fraction = (uint32_t)(microseconds % 1000000);
    put(text, belongs, ' ');
    put_number(text, belongs, seconds / 3600, 10, 10);
    put(text, belongs, ':');
    put_number(text, belongs, seconds / 60 % 60, 10, 10);
    put(text, belongs, ':');
    put_number(text, belongs, seconds % 60, 10, 10);
    put(text, belongs & (fraction != 0), '.');
    for (uint32_t place = 100000; place > 0; place /= 10)
        put(text, belongs & (fraction % (10 * place) != 0), '0' + fraction / place % 10);
}

/* Minutes and seconds are left out as far as they are zero. */
static void put_offset(spelling *text, bool belongs, int64_t microseconds_east) {
    uint32_t seconds = (uint32_t)(magnitude(microseconds_east) / 1000000);
    put(text, belongs, choose(microseconds_east < 0, '-', '+'));
    put_number(text, belongs, seconds / 3600, 10, 10);
    put(text, belongs & (seconds % 3600 != 0), ':');
    put_number(text, belongs & (seconds % 3600 != 0), seconds / 60 % 60, 10, 10);
    put(text, belongs & (seconds % 60 != 0), ':');
    put_number(text, belongs & (seconds % 60 != 0), seconds % 60, 10, 10);
}

static op_status finish(spelling *text, bool is_finite, civil date, op_text_buf *out) {
    bool before_christ = date.year <= YEAR_ZERO;
    put_word(text, is_finite & before_christ, " BC");
    put(text, !is_finite & before_christ, '-');
    put_word(text, !is_finite, "infinity");
    return spelled(text, out);
}

op_status date_to_text(op_date a, op_text_buf *out) {
    spelling text = {0};
    civil date = civil_from_days(a);
    put_date(&text, is_finite_date(a), date);
    return finish(&text, is_finite_date(a), date, out);
}

op_status timestamp_to_text(op_timestamp a, op_text_buf *out) {
    spelling text = {0};
    civil date = civil_from_days(days_of(a));
    put_date(&text, is_finite_timestamp(a), date);
    put_time(&text, is_finite_timestamp(a), time_of_day(a));
    return finish(&text, is_finite_timestamp(a), date, out);
}

/* zone.c describes the zone. */
op_status timestamptz_spell(op_timestamptz a, op_bytea zone, op_text_buf *out) {
    op_timestamp local = 0;
    op_status status = timestamptz_at_zone(a, zone, &local);
    if (status != OP_OK) return status;
    spelling text = {0};
    civil date = civil_from_days(days_of(local));
    put_date(&text, is_finite_timestamp(a), date);
    put_time(&text, is_finite_timestamp(a), time_of_day(local));
    put_offset(&text, is_finite_timestamp(a), (int64_t)((uint64_t)local - (uint64_t)a));
    return finish(&text, is_finite_timestamp(a), date, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
