/* The calendar. The server counts Julian days, and has a year 0 for 1 BC. The time zone is UTC. */
#include "server.h"

#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "operators/calendar.h"

const int day_tab[2][13] = {{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0},
                            {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0}};

/* The month may be the 13th, and the day beyond its month's end. */
int date2j(int year, int month, int day) {
    return (int)(first_of_month(12 * (YEAR_ZERO + year) + month - 1) + day - 1 + POSTGRES_EPOCH_JDATE);
}

void j2date(int julian, int *year, int *month, int *day) {
    civil date = civil_from_days((int64_t)julian - POSTGRES_EPOCH_JDATE);
    *year = (int)(date.year - YEAR_ZERO);
    *month = (int)date.month;
    *day = (int)date.day;
}

/* Sunday is 0, and the first Julian day was a Monday. */
int j2day(int julian) { return ((julian + 1) % 7 + 7) % 7; }

/* No function here looks inside a time zone, and those that would make another one are missing. */
pg_tz *session_timezone = NULL;

int DetermineTimeZoneOffset(struct pg_tm *parts, pg_tz *zone) {
    parts->tm_isdst = 0;
    return 0;
}

const char *show_timezone(void) { return "UTC"; }

/* A caller that passes `offset` means a timestamp with time zone. */
int timestamp2tm(Timestamp value, int *offset, struct pg_tm *parts, fsec_t *microseconds,
                 const char **zone_name, pg_tz *zone) {
    int64_t julian = days_of(value) + POSTGRES_EPOCH_JDATE;
    if (julian < 0) return -1;
    j2date((int)julian, &parts->tm_year, &parts->tm_mon, &parts->tm_mday);
    uint32_t seconds = (uint32_t)(time_of_day(value) / USECS_PER_SEC);
    *microseconds = (fsec_t)(time_of_day(value) % USECS_PER_SEC);
    parts->tm_hour = (int)(seconds / SECS_PER_HOUR);
    parts->tm_min = (int)(seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
    parts->tm_sec = (int)(seconds % SECS_PER_MINUTE);
    parts->tm_isdst = offset == NULL ? -1 : 0;
    parts->tm_gmtoff = 0;
    parts->tm_zone = offset == NULL ? NULL : show_timezone();
    if (zone_name != NULL) *zone_name = parts->tm_zone;
    if (offset != NULL) *offset = 0;
    return 0;
}

/* The offset is in seconds west of Greenwich. */
int tm2timestamp(struct pg_tm *parts, fsec_t microseconds, int *offset, Timestamp *out) {
    *out = 0;
    if ((parts->tm_year < JULIAN_MINYEAR) | (parts->tm_year > JULIAN_MAXYEAR)) return -1;
    int64_t day = date2j(parts->tm_year, parts->tm_mon, parts->tm_mday) - POSTGRES_EPOCH_JDATE;
    int64_t seconds =
        ((day * HOURS_PER_DAY + parts->tm_hour) * MINS_PER_HOUR + parts->tm_min) * SECS_PER_MINUTE;
    seconds += parts->tm_sec + (offset == NULL ? 0 : *offset);
    __int128 value = (__int128)seconds * USECS_PER_SEC + microseconds;
    if ((value < MIN_TIMESTAMP) | (value >= END_TIMESTAMP)) return -1;
    *out = (Timestamp)value;
    return 0;
}

Datum timestamptz_timestamp(PG_FUNCTION_ARGS) { return PG_GETARG_DATUM(0); }
Datum timestamp_timestamptz(PG_FUNCTION_ARGS) { return PG_GETARG_DATUM(0); }

Datum timestamp_date(PG_FUNCTION_ARGS) {
    Timestamp value = PG_GETARG_TIMESTAMP(0);
    int64_t infinity = (int64_t)choose(value < 0, DATEVAL_NOBEGIN, DATEVAL_NOEND);
    PG_RETURN_DATEADT((DateADT)choose(is_finite_timestamp(value), days_of(value), infinity));
}

Datum date_timestamp(PG_FUNCTION_ARGS) {
    DateADT day = PG_GETARG_DATEADT(0);
    if (is_finite_date(day) & (day >= END_OF_TIMESTAMP_DAYS)) op_pg_fail("22008");
    uint64_t infinity = choose(day < 0, DT_NOBEGIN, DT_NOEND);
    PG_RETURN_TIMESTAMP((Timestamp)choose(is_finite_date(day), (uint64_t)day * USECS_PER_DAY, infinity));
}

/* Dates are written in the style ISO. */
static char *spelled(int year, int month, int day, const char *time) {
    if (year <= 0) return psprintf("%04d-%02d-%02d%s BC", 1 - year, month, day, time);
    return psprintf("%04d-%02d-%02d%s", year, month, day, time);
}

static char *spelled_infinity(bool is_negative) { return pstrdup(is_negative ? "-infinity" : "infinity"); }

Datum date_out(PG_FUNCTION_ARGS) {
    DateADT value = PG_GETARG_DATEADT(0);
    if (!is_finite_date(value)) PG_RETURN_CSTRING(spelled_infinity(value < 0));
    int year, month, day;
    j2date(value + POSTGRES_EPOCH_JDATE, &year, &month, &day);
    PG_RETURN_CSTRING(spelled(year, month, day, ""));
}

Datum timestamp_out(PG_FUNCTION_ARGS) {
    Timestamp value = PG_GETARG_TIMESTAMP(0);
    if (!is_finite_timestamp(value)) PG_RETURN_CSTRING(spelled_infinity(value < 0));
    struct pg_tm parts;
    fsec_t fraction;
    if (timestamp2tm(value, NULL, &parts, &fraction, NULL, NULL) != 0) op_pg_fail("22008");
    char time[sizeof " 00:00:00.000000"];
    sprintf(time, " %02d:%02d:%02d.%06d", parts.tm_hour, parts.tm_min, parts.tm_sec, fraction);
    /* The fraction loses its last zeros, and its point if it is zero. */
    size_t length = sizeof time - 1 - (fraction == 0);
    for (int unit = 10; unit <= USECS_PER_SEC; unit *= 10) length -= fraction % unit == 0;
    time[length] = 0;
    PG_RETURN_CSTRING(spelled(parts.tm_year, parts.tm_mon, parts.tm_mday, time));
}
