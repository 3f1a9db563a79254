/* Tells the proxy whether the statements that it has rewritten may be out of date (proxy/plans.py). */
#include "extension/versions.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(opr_session_state);

/* In the order of the fields of Style, in client/style.py. */
static const char *const settings[] = {
    "client_encoding",
    "TimeZone",
    "DateStyle",
    "IntervalStyle",
    "extra_float_digits",
    "bytea_output",
    "standard_conforming_strings",
    "timezone_abbreviations",
};
static const int watched[] = {TYPEOID, PROCOID, OPEROID, NAMESPACEOID};

static uint64 changes, changes_told, old_snapshots;
static bool snapshot_may_be_old;

static void count_relation(Datum unused, Oid relation) { changes++; }

static void count_entry(Datum unused, int cache, uint32 hash) { changes++; }

/* A repeatable read may not see the change that it was told of, so what it learned must not outlast it. */
static void end_transaction(XactEvent event, void *unused) {
    if (snapshot_may_be_old) old_snapshots++;
    snapshot_may_be_old = false;
}

static void watch(void) {
    CacheRegisterRelcacheCallback(count_relation, 0);
    for (size_t i = 0; i < lengthof(watched); i++) CacheRegisterSyscacheCallback(watched[i], count_entry, 0);
    RegisterXactCallback(end_transaction, NULL);
    changes = 1;
}

/* The first line changes whenever a name may have got another meaning. A line for each setting follows. */
Datum opr_session_state(PG_FUNCTION_ARGS) {
    if (changes == 0) watch();
    AcceptInvalidationMessages();
    if (changes != changes_told && IsolationUsesXactSnapshot()) snapshot_may_be_old = true;
    changes_told = changes;

    StringInfoData state;
    initStringInfo(&state);
    appendStringInfo(&state, UINT64_FORMAT, changes + old_snapshots);
    List *schemas = fetch_search_path(true);
    for (int i = 0; i < list_length(schemas); i++) appendStringInfo(&state, " %u", list_nth_oid(schemas, i));
    for (size_t i = 0; i < lengthof(settings); i++)
        appendStringInfo(&state, "\n%s", GetConfigOptionByName(settings[i], NULL, false));
    PG_RETURN_TEXT_P(cstring_to_text(state.data));
}
