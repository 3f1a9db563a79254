/* The session's time zone as the shipped operators take it, for a view or a default that must follow the zone
   of whoever uses it. operator-corpus/operators/zone.c and zone_tables.py describe the bytes. */
#include "extension/source.h"

#include "common/md5.h"
#include "datatype/timestamp.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "pgtime.h"
#include "utils/datetime.h"
#include "utils/memutils.h"

PG_FUNCTION_INFO_V1(opr_session_zone);

enum { NAME_SIZE = 48, FIRST_YEAR = 1800, LAST_YEAR = 2129 };

typedef struct {
    char varlena[VARHDRSZ];
    char digest[MD5_DIGEST_LENGTH];
    char name[NAME_SIZE];
} Head;

static pg_time_t february_of(int year) {
    return (pg_time_t)(date2j(year, 2, 1) - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
}

static void add_offset(StringInfo table, pg_time_t since, long east) {
    int64 second = since - (int64)(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
    int32 seconds_east = (int32)east;
    appendBinaryStringInfo(table, (const char *)&second, sizeof second);
    appendBinaryStringInfo(table, (const char *)&seconds_east, sizeof seconds_east);
}

static void add_offsets(StringInfo table, const pg_tz *zone) {
    pg_time_t first = february_of(FIRST_YEAR), change;
    for (pg_time_t at = first;; at = change) {
        long before, after;
        int was_summer, is_summer;
        int found = pg_next_dst_boundary(&at, &before, &was_summer, &change, &after, &is_summer, zone);
        if (found < 0) elog(ERROR, "cannot list the offsets of the session's time zone");
        if (at == first) add_offset(table, first, before);
        if (!found || change > february_of(LAST_YEAR)) return;
        if (after != before) add_offset(table, change, after);
    }
}

static bytea *table_of(pg_tz *zone) {
    Head head = {0};
    const char *name = pg_get_timezone_name(zone);
    /* With a colon, PostgreSQL takes a name such as CET for the zone, and not for the abbreviation. */
    snprintf(head.name, sizeof head.name, "%s%s", strpbrk(name, "0123456789") ? "" : ":", name);
    StringInfoData table;
    initStringInfo(&table);
    appendBinaryStringInfo(&table, (const char *)&head, sizeof head);
    add_offsets(&table, zone);
    SET_VARSIZE(table.data, table.len);
    /* No operator reads the digest, so a server that may not compute MD5 leaves it out. */
    const char *failure;
    (void)pg_md5_binary(table.data + offsetof(Head, name), table.len - offsetof(Head, name),
                        (void *)(table.data + offsetof(Head, digest)), &failure);
    return (bytea *)table.data;
}

Datum opr_session_zone(PG_FUNCTION_ARGS) {
    /* PostgreSQL keeps every zone that it has loaded, so its address tells one from another. */
    static const pg_tz *listed;
    static bytea *table;
    if (listed != session_timezone) {
        const bytea *made = table_of(session_timezone);
        bytea *kept = memcpy(MemoryContextAlloc(TopMemoryContext, VARSIZE(made)), made, VARSIZE(made));
        if (table) pfree(table);
        table = kept;
        listed = session_timezone;
    }
    PG_RETURN_BYTEA_P(memcpy(palloc(VARSIZE(table)), table, VARSIZE(table)));
}
