/* Tells the proxy a role's password verifier, so that it can check a login itself (proxy/door.py). */
#include "extension/source.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "fmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(opr_password_verifier);

static bool may_log_in(HeapTuple role) {
    Form_pg_authid fields = (Form_pg_authid)GETSTRUCT(role);
    bool is_forever;
    Datum end = SysCacheGetAttr(AUTHNAME, role, Anum_pg_authid_rolvaliduntil, &is_forever);
    bool has_expired = !is_forever && DatumGetTimestampTz(end) < GetCurrentTimestamp();
    return fields->rolcanlogin && !fields->rolsuper && !has_expired;
}

/* NULL for a role that is unknown, has no password, may not log in now, or is a superuser. */
Datum opr_password_verifier(PG_FUNCTION_ARGS) {
    if (opr_source != &opr_live_source || !opr_source->takes_new_calls())
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("only a connection that has proved the key, and is no viewer's, may read a verifier"));
    HeapTuple role = SearchSysCache1(AUTHNAME, PG_GETARG_DATUM(0));
    if (!HeapTupleIsValid(role)) PG_RETURN_NULL();
    bool is_missing;
    Datum stored = SysCacheGetAttr(AUTHNAME, role, Anum_pg_authid_rolpassword, &is_missing);
    text *verifier = !is_missing && may_log_in(role) ? DatumGetTextPCopy(stored) : NULL;
    ReleaseSysCache(role);
    if (!verifier) PG_RETURN_NULL();
    PG_RETURN_TEXT_P(verifier);
}
