/* What VACUUM asks of an index's keys, by access method:

       hash, GiST, SP-GiST   nothing
       B-tree                comparisons, in one search whose result is only a hint: see below
       GIN                   comparisons that must be right, to file the entries of its pending list
       BRIN                  the index's expressions and condition, and comparisons that must be right

   So only that one search gets made-up answers. Any other call goes to the enclave, and fails without the
   key. opreplay_database/guards.sql sees to it that there is none: a GIN index has no pending list, and such
   a BRIN index is refused. */
#include "extension/vacuum.h"

#include "extension/containers.h"
#include "extension/source.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "commands/vacuum.h"
#include "nodes/memnodes.h"
#include "storage/proc.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(opr_analyze);

/* btvacuumpage runs _bt_pagedel, and nothing else, in a memory context of this name. Should a later server
   rename it, VACUUM fails for want of the key, and no index is harmed. */
static bool is_deleting_a_page(void) {
    return (MyProc->statusFlags & PROC_IN_VACUUM) && strcmp(CurrentMemoryContext->name, "_bt_pagedel") == 0;
}

/* Only index_getprocinfo makes an FmgrInfo whose expression is a constant, which holds the options of the
   operator class. _bt_pagedel calls no such FmgrInfo but the copies in the scan keys of _bt_mkscankey. The
   elements of an array, a row or a range are compared through the type cache, with no expression and no scan
   key, which is why guards.sql refuses DESC for those. */
static bool is_descending(const FmgrInfo *function) {
    if (!function->fn_expr || !IsA(function->fn_expr, Const)) return false;
    const ScanKeyData *key = (const ScanKeyData *)((const char *)function - offsetof(ScanKeyData, sk_func));
    return (key->sk_flags & SK_BT_DESC) != 0;
}

/* To unlink an empty page, _bt_pagedel searches for the page's high key, and keeps only the path that it
   took. No answer can damage the index. The search writes nothing, and _bt_getstackbuf then walks to the
   right from that path until it meets the link to the page, which it knows by its block number. If it meets
   none, the page stays (_bt_lock_subtree_parent). It does meet it if the path lies to the left, as after a
   concurrent split. So the searched key, which is the second argument, is always said to come first. */
bool opr_steers_page_deletion(FunctionCallInfo fcinfo, int32 *order) {
    if (likely(!is_deleting_a_page())) return false;
    *order = is_descending(fcinfo->flinfo) ? -1 : 1;
    return true;
}

/* Before their minor releases of May 2026, servers crash if a type declines to analyze an expression of
   CREATE STATISTICS. */
static bool server_can_skip_an_expression(void) {
    static const long first_fixed[] = {150018, 160014, 170010, 180004};
    long running = strtol(GetConfigOption("server_version_num", false, false), NULL, 10);
    for (size_t i = 0; i < lengthof(first_fixed); i++)
        if (running / 10000 == first_fixed[i] / 10000) return running >= first_fixed[i];
    return true;
}

static bool analyze_as_usual(VacAttrStats *column) {
    Oid type = getBaseType(column->attrtypid);
    Oid function = type_is_array(type)        ? F_ARRAY_TYPANALYZE
                   : type_is_range(type)      ? F_RANGE_TYPANALYZE
                   : type_is_multirange(type) ? F_MULTIRANGE_TYPANALYZE
                                              : InvalidOid;
    if (!OidIsValid(function)) return std_typanalyze(column);
    return DatumGetBool(OidFunctionCall1(function, PointerGetDatum(column)));
}

/* The typanalyze of every type that holds ciphertext. Without the key, the column is skipped and keeps the
   statistics that it has. */
Datum opr_analyze(PG_FUNCTION_ARGS) {
    VacAttrStats *column = (VacAttrStats *)PG_GETARG_POINTER(0);
    if (opr_source->takes_new_calls() || !opr_holds_ciphertext(column->attrtypid))
        PG_RETURN_BOOL(analyze_as_usual(column));
    if (column->tupattnum == InvalidAttrNumber && !server_can_skip_an_expression())
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("statistics on an encrypted expression need the key"),
            errhint("Run ANALYZE through `opreplay sql`, or update PostgreSQL to its latest minor release, "
                    "which skips them."));
    PG_RETURN_BOOL(false);
}
