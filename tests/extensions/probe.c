/* An extension that does nothing but call the server's functions. test_server.py runs it in a pack and in a
   real server. */
#include "postgres.h"

#include "common/hashfn.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "tsearch/ts_locale.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/numeric.h"
#include "utils/pg_crc.h"
#include "utils/varlena.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

PG_MODULE_MAGIC;

#define PROBE(name)                                                                                          \
    PG_FUNCTION_INFO_V1(probe_##name);                                                                       \
    Datum probe_##name(PG_FUNCTION_ARGS)
#define FORWARD(name)                                                                                        \
    PROBE(name) { return name(fcinfo); }
#define DATA(n) VARDATA_ANY(PG_GETARG_TEXT_PP(n))
#define SIZE(n) ((int)VARSIZE_ANY_EXHDR(PG_GETARG_TEXT_PP(n)))
#define STRING(n) text_to_cstring(PG_GETARG_TEXT_PP(n))
#define INT(n) PG_GETARG_INT32(n)
#define PRINTED(...) return CStringGetTextDatum(psprintf(__VA_ARGS__))

// clang-format off
FORWARD(textin) FORWARD(textout) FORWARD(textlen) FORWARD(textcat) FORWARD(texteq) FORWARD(textne)
FORWARD(text_substr) FORWARD(text_substr_no_len) FORWARD(bytea_substr) FORWARD(bytea_substr_no_len)
FORWARD(lower) FORWARD(upper) FORWARD(byteain) FORWARD(byteaout)
FORWARD(int2in) FORWARD(int4in) FORWARD(int8in) FORWARD(int2out) FORWARD(int4out) FORWARD(int8out)
FORWARD(numeric_add) FORWARD(numeric_sub) FORWARD(numeric_mul) FORWARD(numeric_div) FORWARD(numeric_mod)
FORWARD(numeric_cmp) FORWARD(numeric_eq) FORWARD(numeric_ne) FORWARD(numeric_lt) FORWARD(numeric_le)
FORWARD(numeric_gt) FORWARD(numeric_ge) FORWARD(numeric_uminus) FORWARD(numeric_abs) FORWARD(numeric_round)
FORWARD(int2_numeric) FORWARD(int4_numeric) FORWARD(int8_numeric) FORWARD(float4_numeric)
FORWARD(float8_numeric) FORWARD(numeric_int4) FORWARD(numeric_int8) FORWARD(numeric_float4)
FORWARD(numeric_float8) FORWARD(numeric_out)
FORWARD(float4in) FORWARD(float8in) FORWARD(float4out) FORWARD(float8out)
FORWARD(date_out) FORWARD(timestamp_out) FORWARD(timestamp_date) FORWARD(date_timestamp)
FORWARD(timestamptz_timestamp) FORWARD(timestamp_timestamptz)
    // clang-format on

    static int sign(int value) {
    return (value > 0) - (value < 0);
}

PROBE(same) { return PG_GETARG_DATUM(0); }

PROBE(order) {
    int whole = DatumGetInt32(
        DirectFunctionCall2Coll(bttextcmp, PG_GET_COLLATION(), PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)));
    PRINTED("%d %d %d", sign(whole), sign(pg_strcasecmp(STRING(0), STRING(1))),
            sign(pg_strncasecmp(STRING(0), STRING(1), 2)));
}

PROBE(no_collation) { return DirectFunctionCall1(lower, PG_GETARG_DATUM(0)); }

PROBE(cases) {
    unsigned char first = SIZE(0) ? *DATA(0) : 0;
    PRINTED("%s %s %d %d %d %d", str_tolower(DATA(0), SIZE(0), PG_GET_COLLATION()),
            str_toupper(DATA(0), SIZE(0), PG_GET_COLLATION()), pg_tolower(first), pg_toupper(first),
            pg_ascii_tolower(first), pg_ascii_toupper(first));
}

PROBE(classes) {
    const char *word = STRING(0);
#if PG_VERSION_NUM < 180000
    PRINTED("%d %d %d %d %s", !t_isalpha(word), !t_isdigit(word), !t_isprint(word), !t_isspace(word),
            lowerstr(word));
#else
    PRINTED("%d %d", !t_isalpha(word), !t_isalnum(word));
#endif
}

PROBE(characters) {
    StringInfo out = makeStringInfo();
    for (const char *at = STRING(0); *at; at += pg_mblen(at))
        appendStringInfo(out, "%d:%d ", pg_utf_mblen((const unsigned char *)at), pg_dsplen(at));
    PRINTED("%s%d %s %d", out->data, pg_mbstrlen(STRING(0)), GetDatabaseEncodingName(),
            pg_database_encoding_max_length() * GetDatabaseEncoding());
}

PROBE(clipped) {
    int limit = Max(INT(1), 0);
    char buffer[16] = "";
    text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), buffer, Min(limit, 16));
    PRINTED("%d %d %s", pg_mbcliplen(DATA(0), SIZE(0), limit), pg_mbcharcliplen(DATA(0), SIZE(0), limit),
            buffer);
}

PROBE(is_valid) { PG_RETURN_BOOL(pg_verifymbstr(DATA(0), SIZE(0), true)); }

PROBE(character) {
    unsigned char bytes[MAX_UNICODE_EQUIVALENT_STRING + 1];
    pg_unicode_to_server(INT(0), bytes);
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendstring(&out, (char *)bytes);
    pq_sendint32(&out, pg_dsplen((char *)bytes));
    PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PROBE(distance) {
    PRINTED("%d %d", varstr_levenshtein(DATA(0), SIZE(0), DATA(1), SIZE(1), INT(2), INT(3), INT(4), false),
            varstr_levenshtein_less_equal(DATA(0), SIZE(0), DATA(1), SIZE(1), INT(2), INT(3), INT(4), INT(5),
                                          false));
}

PROBE(hashes) {
    const unsigned char *bytes = (const unsigned char *)DATA(0);
    uint64 seed = PG_GETARG_INT64(1);
    PRINTED("%u %llu %u %llu", hash_bytes(bytes, SIZE(0)),
            (unsigned long long)hash_bytes_extended(bytes, SIZE(0), seed), hash_bytes_uint32(seed),
            (unsigned long long)hash_bytes_uint32_extended(seed, seed));
}

PROBE(checksum) {
    pg_crc32 sum;
    INIT_TRADITIONAL_CRC32(sum);
    COMP_TRADITIONAL_CRC32(sum, DATA(0), SIZE(0));
    PG_RETURN_INT64(sum);
}

PROBE(legacy_checksum) {
    pg_crc32 sum;
    INIT_LEGACY_CRC32(sum);
    COMP_LEGACY_CRC32(sum, DATA(0), SIZE(0));
    PG_RETURN_INT64(sum);
}

PROBE(is_space) { PG_RETURN_BOOL(scanner_isspace((char)INT(0))); }

PROBE(collation) { PG_RETURN_OID(PG_GET_COLLATION()); }

/* A type's value here is the collation that its input function was given. */
PROBE(collation_out) { PG_RETURN_CSTRING(psprintf("%u %u", PG_GETARG_OID(0), PG_GET_COLLATION())); }

typedef struct {
    const char *key;
    int place;
} entry;

static int by_key(const void *a, const void *b) { return *((entry *)a)->key - *((entry *)b)->key; }

static int by_key_counting(const void *a, const void *b, void *count) {
    ++*(int *)count;
    return by_key(a, b);
}

PROBE(sorted) {
    int count = SIZE(0), comparisons = 0;
    entry *entries = palloc(count * sizeof *entries);
    for (int i = 0; i < count; i++) entries[i] = (entry){DATA(0) + i, i};
    if (PG_GETARG_BOOL(1))
        qsort(entries, count, sizeof *entries, by_key);
    else
        qsort_arg(entries, count, sizeof *entries, by_key_counting, &comparisons);
    StringInfo out = makeStringInfo();
    for (int i = 0; i < count; i++) appendStringInfo(out, "%d ", entries[i].place);
    PRINTED("%sin %d", out->data, comparisons);
}

PROBE(printed) {
    double x = PG_GETARG_FLOAT8(0);
    char cut[6], whole[32];
    int length = snprintf(cut, sizeof cut, "%G", x) + sprintf(whole, "%+g", -x);
    PRINTED("%g|%.2f|%E|%12g|%-+12g|%012g|%+012.1e|%2g|%s|%s|%d", x, x, x, x, x, x, x, x, cut, whole, length);
}

PROBE(built) {
    StringInfoData out;
    initStringInfo(&out);
    appendStringInfoString(&out, "dropped");
    resetStringInfo(&out);
    for (int round = 0; round < INT(1); round++) {
        CHECK_FOR_INTERRUPTS();
        appendStringInfo(&out, "%s%0300d", STRING(0), round);
        appendStringInfoChar(&out, '|');
        appendStringInfoSpaces(&out, round - 2);
        appendBinaryStringInfo(&out, DATA(0), SIZE(0));
    }
    PRINTED("%s %d", out.data, out.maxlen);
}

PROBE(sent) {
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendtext(&out, DATA(0), SIZE(0));
    pq_sendbytes(&out, "ab", 2);
    pq_sendfloat4(&out, PG_GETARG_FLOAT4(1));
    pq_sendfloat8(&out, PG_GETARG_FLOAT8(2));
    PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PROBE(copied) {
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "scratch", ALLOCSET_SMALL_SIZES);
    char *grown = repalloc(MemoryContextStrdup(scratch, STRING(0)), SIZE(0) + 2);
    char *kept = pstrdup(strcat(grown, "!"));
    pfree(repalloc(grown, 0));
    MemoryContextDelete(scratch);
    /* A header of one byte, as short values in a table have. */
    char *packed = palloc0(3);
    SET_VARSIZE_SHORT(packed, 3);
    memcpy(packed + 1, "ok", 2);
    text *copy = DatumGetTextPCopy(datumCopy(PG_GETARG_DATUM(0), false, -1));
    PRINTED("%s %s %d %s %d", kept, text_to_cstring(copy), (int)strlen(pnstrdup(kept, 3)),
            text_to_cstring((text *)packed), (int)VARSIZE(PG_DETOAST_DATUM(PointerGetDatum(packed))));
}

PROBE(too_large) { PG_RETURN_BOOL(palloc(MaxAllocSize + 1) != NULL); }

PROBE(digits) {
    char small[8], middle[12], large[24];
    int64 value = PG_GETARG_INT64(0);
    int count = pg_itoa((int16)value, small) + pg_ltoa((int32)value, middle) + pg_lltoa(value, large);
    PRINTED("%s %s %s %d", small, middle, large, count);
}

PROBE(numeric_in) {
    int32 modifier = PG_GETARG_BOOL(1) ? (6 << 16 | 2) + VARHDRSZ : -1;
    return DirectFunctionCall3(numeric_in, PG_GETARG_DATUM(0), 0, Int32GetDatum(modifier));
}

PROBE(quotient) {
    bool failed = false;
    Numeric quotient = numeric_div_opt_error(PG_GETARG_NUMERIC(0), int64_to_numeric(INT(1)), &failed);
    if (failed || numeric_is_nan(quotient) || numeric_is_inf(quotient)) PG_RETURN_NULL();
    PG_RETURN_NUMERIC(quotient);
}

PROBE(calendar) {
    int year, month, day, julian = PG_GETARG_DATEADT(0) + POSTGRES_EPOCH_JDATE;
    if (DATE_NOT_FINITE(PG_GETARG_DATEADT(0))) PG_RETURN_NULL();
    j2date(julian, &year, &month, &day);
    PRINTED("%d %d %d %d %d %d", year, month, day, j2day(julian), date2j(year, month + 1, day + 9),
            day_tab[isleap(year)][month - 1]);
}

PROBE(hours_later) {
    struct pg_tm parts;
    fsec_t fraction;
    int offset = 1;
    Timestamp result;
    if (TIMESTAMP_NOT_FINITE(PG_GETARG_TIMESTAMP(0))) PG_RETURN_NULL();
    if (timestamp2tm(PG_GETARG_TIMESTAMP(0), &offset, &parts, &fraction, NULL, NULL) != 0) PG_RETURN_NULL();
    parts.tm_hour += INT(1);
    offset += 60 + DetermineTimeZoneOffset(&parts, session_timezone);
    if (tm2timestamp(&parts, fraction, &offset, &result) != 0) PG_RETURN_NULL();
    PG_RETURN_TIMESTAMP(result);
}

PROBE(report) {
    ereport(WARNING, errcode(ERRCODE_WARNING), errmsg("%d", INT(0)));
    elog(NOTICE, "%d", INT(0));
    if (INT(0) == 1) elog(ERROR, "%d", INT(0));
    if (INT(0) == 2) ereport(ERROR, (errmsg("%d", INT(0)), errcode(ERRCODE_DIVISION_BY_ZERO), errhint("no")));
    if (INT(0) == 3) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errdetail("%d", INT(0)));
    if (INT(0) == 4) PG_RETURN_NULL();
    PG_RETURN_INT32(INT(0) * 0x7FFFFFFF);
}

PROBE(quote) {
    const char *rest = STRING(0) + Min(Max(INT(1), 0), SIZE(0)), *nothing = NULL;
    int limit = INT(2);
    ereport(ERROR, errcode(ERRCODE_DIVISION_BY_ZERO),
            errmsg("%5.1f%% %*s %.*s", 0.5, limit, nothing, limit, rest), errdetail("%2$s %1$d", limit, rest),
            errhint("%s", pnstrdup(rest, Max(limit, 0))));
}

static bool flag;
static int level, doubled;
static double ratio;
static char *greeting, *remembered;

static void assign_level(int value, void *extra) { doubled = 2 * value; }

void _PG_init(void);
void _PG_init(void) {
    DefineCustomBoolVariable("probe.flag", "", NULL, &flag, true, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("probe.level", "", NULL, &level, 7, 0, 9, PGC_USERSET, 0, NULL, assign_level,
                            NULL);
    DefineCustomRealVariable("probe.ratio", "", NULL, &ratio, 0.5, 0, 1, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomStringVariable("probe.greeting", "", NULL, &greeting, "hi", PGC_USERSET, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("probe");
    remembered = MemoryContextStrdup(TopMemoryContext, "kept");
}

PROBE(settings) {
    PRINTED("%d %d %d %d %s %s", flag, level, doubled, (int)(ratio * 10), greeting, remembered);
}
