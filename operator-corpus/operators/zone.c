/* What a timestamptz means in a time zone. An operator has no session, so the client passes the zone as
   bytes:

       64 bytes   which zone it is, for those who check these operators; not read here
       12 bytes   for each offset, in order: from which second since 2000 it holds, and its seconds east of
   UTC

   The first offset holds from the beginning of time. The list reaches through the 28 years from 2101, which
   have every calendar that a year can have, so a later year is looked up as the one among them that is like
   it. Every offset is looked at, since a search would put the moment on the path. */
#include "calendar.h"

op_status timestamp_add_interval(op_timestamp a, int32_t months, int32_t days, int64_t microseconds,
                                 op_timestamp *out);

enum { HEAD_SIZE = 64, FIRST_MODEL_YEAR = 2101, MODEL_YEARS = 28 };
static const int64_t MICROSECONDS_PER_SECOND = 1000000;
static const uint64_t SECONDS_PER_DAY = 86400;

typedef struct __attribute__((packed)) {
    int64_t since;
    int32_t seconds_east;
} offset;

static bool is_zone(op_bytea zone) {
    return zone.len > HEAD_SIZE && (zone.len - HEAD_SIZE) % sizeof(offset) == 0;
}

static uint64_t new_year(uint64_t year) { return first_of_month(12 * year); }

/* Years are alike if they begin on the same day of the week, and are of the same length. */
static int64_t listed_day_like(int64_t day) {
    uint64_t year = civil_from_days(day).year, start = new_year(year), length = new_year(year + 1) - start;
    uint64_t model_start = new_year(YEAR_ZERO + FIRST_MODEL_YEAR), found = (uint64_t)day;
    bool is_later = year >= YEAR_ZERO + FIRST_MODEL_YEAR + MODEL_YEARS;
    for (uint32_t model = FIRST_MODEL_YEAR; model < FIRST_MODEL_YEAR + MODEL_YEARS; model++) {
        uint64_t model_length = 365 + (model % 4 == 0);
        bool is_alike = ((start - model_start) % 7 == 0) & (length == model_length);
        found = choose(is_later & is_alike, model_start + ((uint64_t)day - start), found);
        model_start += model_length;
    }
    return (int64_t)found;
}

/* In microseconds. Where clocks are changed, a local time that is skipped keeps the offset from before, and
   one that comes twice has the offset from after. */
static uint64_t offset_at(int64_t moment, bool is_local, op_bytea zone) {
    uint64_t second = (uint64_t)listed_day_like(days_of(moment)) * SECONDS_PER_DAY +
                      time_of_day(moment) / MICROSECONDS_PER_SECOND;
    uint64_t found = 0;
    const offset *offsets = (const offset *)(zone.data + HEAD_SIZE);
    uint32_t count = (zone.len - HEAD_SIZE) / sizeof(offset);
    for (uint32_t at = 0; at < count; at++) {
        uint64_t east = offsets[at].seconds_east;
        int64_t since = (int64_t)((uint64_t)offsets[at].since + choose(is_local, east, 0));
        found = choose((at == 0) | ((int64_t)second >= since), east, found);
    }
    return found * MICROSECONDS_PER_SECOND;
}

/* An infinity stays as it is. */
static op_status moved(int64_t a, uint64_t microseconds, int64_t *out) {
    int64_t after = 0;
    bool wrapped = __builtin_add_overflow(a, (int64_t)microseconds, &after);
    bool valid = !wrapped & (days_of(after) >= FIRST_DAY) & (days_of(after) < END_OF_TIMESTAMP_DAYS);
    if (is_finite_timestamp(a) & !valid) return OP_DATETIME_OVERFLOW;
    *out = (int64_t)choose(is_finite_timestamp(a), after, a);
    return OP_OK;
}

/* What the clocks of the zone show at an instant. */
op_status timestamptz_at_zone(op_timestamptz a, op_bytea zone, op_timestamp *out) {
    if (!is_zone(zone)) return OP_INVALID_ARGUMENT;
    return moved(a, offset_at(a, false, zone), out);
}

/* The instant at which the clocks of the zone show this. */
op_status timestamp_at_zone(op_timestamp a, op_bytea zone, op_timestamptz *out) {
    if (!is_zone(zone)) return OP_INVALID_ARGUMENT;
    return moved(a, -offset_at(a, true, zone), out);
}

static op_status add_on_calendar(op_timestamptz *moment, int32_t months, int32_t days, op_bytea zone) {
    op_timestamp local = 0;
    op_timestamptz after = 0;
    /* With nothing to add, a time that comes twice must stay the one that it was. Infinity stands in for it.
     */
    bool adds = (months != 0) | (days != 0);
    op_status status = timestamptz_at_zone((op_timestamptz)choose(adds, *moment, INT64_MAX), zone, &local);
    if (status == OP_OK) status = timestamp_add_interval(local, months, days, 0, &local);
    if (status == OP_OK) status = timestamp_at_zone(local, zone, &after);
    *moment = (op_timestamptz)choose(adds, after, *moment);
    return status;
}

/* Months and then days are added on the zone's calendar, so a day may have 23 or 25 hours. */
op_status timestamptz_add_interval(op_timestamptz a, int32_t months, int32_t days, int64_t microseconds,
                                   op_bytea zone, op_timestamptz *out) {
    op_status status = add_on_calendar(&a, months, 0, zone);
    if (status == OP_OK) status = add_on_calendar(&a, 0, days, zone);
    return status == OP_OK ? moved(a, microseconds, out) : status;
}

/* date_trunc to an hour or less, with the unit in microseconds. The instant keeps its offset. */
op_status timestamptz_trunc_clock(op_timestamptz a, int64_t unit, op_bytea zone, op_timestamptz *out) {
    if (!is_zone(zone) | (unit < 1)) return OP_INVALID_ARGUMENT;
    op_timestamp local = (op_timestamp)((uint64_t)a + offset_at(a, false, zone));
    return moved(a, -(time_of_day(local) % (uint64_t)unit), out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
