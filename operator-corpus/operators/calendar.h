/* The proleptic Gregorian calendar, by arithmetic alone. It repeats every era of 400 years. Years are
   counted from March, so that the leap day comes last and the months have a regular rhythm (153 days in
   five), and from so far back that nothing is negative. */
#ifndef CALENDAR_H
#define CALENDAR_H

#include "branchless.h"

/* PostgreSQL's ranges: from 4714-11-24 BC, to the end of 5874897 for dates and of 294276 for timestamps. */
static const int64_t FIRST_DAY = -2451545;
static const int64_t END_OF_DATES = 2145031949;
static const int64_t END_OF_TIMESTAMP_DAYS = 106751983;

static const int64_t MICROSECONDS_PER_DAY = 86400000000;
static const uint64_t DAYS_PER_ERA = 146097;
static const uint64_t ERAS_BEFORE_ZERO = 500000;
static const uint64_t YEAR_ZERO = 400 * ERAS_BEFORE_ZERO;
/* From the first March 1 of all to 2000-01-01. */
static const uint64_t DAYS_BEFORE_2000 = (ERAS_BEFORE_ZERO + 5) * DAYS_PER_ERA - 60;

typedef struct {
    uint64_t year; /* YEAR_ZERO is 1 BC */
    uint64_t month;
    uint64_t day;
} civil;

static inline bool is_finite_date(op_date a) { return (a != INT32_MIN) & (a != INT32_MAX); }

static inline bool is_finite_timestamp(op_timestamp a) { return (a != INT64_MIN) & (a != INT64_MAX); }

static inline int64_t days_of(op_timestamp a) {
    return (int64_t)((uint64_t)(a / MICROSECONDS_PER_DAY) - (a % MICROSECONDS_PER_DAY < 0));
}

static inline uint64_t time_of_day(op_timestamp a) {
    return (uint64_t)a - (uint64_t)days_of(a) * MICROSECONDS_PER_DAY;
}

static inline civil civil_from_days(int64_t days) {
    uint64_t quarter_days = 4 * ((uint64_t)days + DAYS_BEFORE_2000) + 3;
    uint64_t century = quarter_days / DAYS_PER_ERA;
    uint64_t in_century = (quarter_days % DAYS_PER_ERA) | 3;
    uint64_t in_year = in_century % 1461 / 4;
    uint64_t from_march = (5 * in_year + 2) / 153;
    return (civil){
        .year = 100 * century + in_century / 1461 + (from_march >= 10),
        .month = (from_march + 2) % 12 + 1,
        .day = in_year - (153 * from_march + 2) / 5 + 1,
    };
}

/* Days since 2000-01-01, in two's complement. Months are numbered 12 * year + month - 1. */
static inline uint64_t first_of_month(uint64_t month) {
    uint64_t year = (month - 2) / 12;
    uint64_t from_march = (month - 2) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * from_march + 2) / 5 - DAYS_BEFORE_2000;
}

/* Monday is 1 and Sunday 7. Day 0 is a Saturday, and an era is a whole number of weeks. */
static inline uint64_t iso_day_of_week(int64_t days) {
    return ((uint64_t)days + ERAS_BEFORE_ZERO * DAYS_PER_ERA + 5) % 7 + 1;
}

#endif
