#include "extension/containers.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "runtime/abi.h"

PG_FUNCTION_INFO_V1(opr_type_holds_ciphertext);
PG_FUNCTION_INFO_V1(opr_type_equal_means_same);

/* NULL unless it is one of the encrypted types itself. */
static const char *encrypted_name(Oid type) {
    HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
    if (!HeapTupleIsValid(row)) return NULL;
    const FormData_pg_type *form = (Form_pg_type)GETSTRUCT(row);
    const char *name = NULL;
    if (form->typtype == TYPTYPE_BASE && strncmp(NameStr(form->typname), "enc_", strlen("enc_")) == 0) {
        const char *schema = get_namespace_name(form->typnamespace);
        if (schema && strcmp(schema, "opreplay") == 0) name = pstrdup(NameStr(form->typname));
    }
    ReleaseSysCache(row);
    return name;
}

static bool row_holds_ciphertext(Oid type) {
    TupleDesc row = lookup_rowtype_tupdesc(type, -1);
    bool holds = false;
    for (int i = 0; i < row->natts && !holds; i++)
        holds = opr_holds_ciphertext(TupleDescAttr(row, i)->atttypid);
    ReleaseTupleDesc(row);
    return holds;
}

bool opr_holds_ciphertext(Oid type) {
    if (type < FirstUnpinnedObjectId) return false;
    check_stack_depth();
    switch (get_typtype(type)) {
    case TYPTYPE_BASE: return encrypted_name(type) || opr_holds_ciphertext(get_element_type(type));
    case TYPTYPE_DOMAIN: return opr_holds_ciphertext(getBaseType(type));
    case TYPTYPE_RANGE: return opr_holds_ciphertext(get_range_subtype(type));
    case TYPTYPE_MULTIRANGE: return opr_holds_ciphertext(get_multirange_range(type));
    case TYPTYPE_COMPOSITE: return row_holds_ciphertext(type);
    default: return false;
    }
}

bool opr_equal_means_same(Oid type) {
    if (!opr_holds_ciphertext(type)) return false;
    Oid element = get_base_element_type(type);
    if (OidIsValid(element)) return opr_equal_means_same(element);
    const char *name = encrypted_name(getBaseType(type));
    for (unsigned code = 1; name && code <= OPR_LAST_TYPE; code++) {
        const opr_type_row *row = opr_row_of(code);
        if (strcmp(name + strlen("enc_"), row->name) != 0) continue;
        /* Only a type with a twin has an equality. 1.0 equals 1.00, and 0.0 equals -0.0. */
        return row->sql_twin[0] != '\0' && row->encoding != OPR_ENCODING_DECIMAL &&
               row->encoding != OPR_ENCODING_FLOAT;
    }
    return false;
}

Datum opr_type_holds_ciphertext(PG_FUNCTION_ARGS) { PG_RETURN_BOOL(opr_holds_ciphertext(PG_GETARG_OID(0))); }

Datum opr_type_equal_means_same(PG_FUNCTION_ARGS) { PG_RETURN_BOOL(opr_equal_means_same(PG_GETARG_OID(0))); }
