/* Keeps a foreign key's ON UPDATE action from firing when the referenced key is set to the value that it has.

   PostgreSQL asks whether the key's bytes have changed, and each encryption of a value gives other bytes. So
   the action's trigger gets a condition, as if it had been created with

       WHEN ("key differs"(old.a, new.a) OR "key differs"(old.b, new.b)) */
#include "extension/containers.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(opr_key_differs);
PG_FUNCTION_INFO_V1(opr_key_condition);

/* A key that was not assigned has the same bytes, and needs no call. */
Datum opr_key_differs(PG_FUNCTION_ARGS) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) PG_RETURN_BOOL(true);
    Datum before = PG_GETARG_DATUM(0), after = PG_GETARG_DATUM(1);
    Oid type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, 0));
    TypeCacheEntry *facts = lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO);
    if (datum_image_eq(before, after, facts->typbyval, facts->typlen)) PG_RETURN_BOOL(false);
    if (!opr_equal_means_same(type) || !OidIsValid(facts->eq_opr)) PG_RETURN_BOOL(true);
    PG_RETURN_BOOL(!DatumGetBool(FunctionCall2(&facts->eq_opr_finfo, before, after)));
}

static Expr *column_differs(Oid function, Oid table, AttrNumber column) {
    Oid type, collation;
    int32 modifier;
    get_atttypetypmodcoll(table, column, &type, &modifier, &collation);
    List *arguments = list_make2(makeVar(PRS2_OLD_VARNO, column, type, modifier, collation, 0),
                                 makeVar(PRS2_NEW_VARNO, column, type, modifier, collation, 0));
    return (Expr *)makeFuncExpr(function, BOOLOID, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/* Takes "key differs", the referenced table and its key's columns. Returns the value for pg_trigger.tgqual.
 */
Datum opr_key_condition(PG_FUNCTION_ARGS) {
    Oid function = PG_GETARG_OID(0), table = PG_GETARG_OID(1);
    Datum *columns;
    int count;
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(2), INT2OID, sizeof(int16), true, TYPALIGN_SHORT, &columns, NULL,
                      &count);
    List *tests = NIL;
    for (int i = 0; i < count; i++)
        tests = lappend(tests, column_differs(function, table, DatumGetInt16(columns[i])));
    /* A change to pg_trigger does not by itself make sessions read the table's triggers again. */
    CacheInvalidateRelcacheByRelid(table);
    PG_RETURN_TEXT_P(cstring_to_text(nodeToString(count == 1 ? linitial(tests) : make_orclause(tests))));
}
