/* Calls of version-1 functions: the operator's own, and those that it makes. */
#include "server.h"

#include "utils/datum.h"

enum { MOST_ARGUMENTS = 8, NO_TYPE_MODIFIER = -1 };

static NullableDatum invoke(PGFunction function, FmgrInfo *about, Oid collation, int count,
                            const Datum *arguments) {
    LOCAL_FCINFO(call, MOST_ARGUMENTS);
    InitFunctionCallInfoData(*call, about, count, collation, NULL, NULL);
    for (int i = 0; i < count; i++) call->args[i] = (NullableDatum){arguments[i], false};
    Datum result = function(call);
    return (NullableDatum){result, call->isnull};
}

/* As from a query: the function gets a place to cache things in, which is empty in each call. */
static NullableDatum invoke_from_sql(PGFunction function, Oid collation, int count, const Datum *arguments) {
    FmgrInfo about = {.fn_addr = function, .fn_nargs = (short)count, .fn_mcxt = CurrentMemoryContext};
    return invoke(function, &about, collation, count, arguments);
}

static Datum not_null(NullableDatum result) {
    if (result.isnull) op_pg_fail("XX000");
    return result.value;
}

Datum op_pg_call(PGFunction function, Oid collation, int count, const Datum *arguments) {
    NullableDatum result = invoke_from_sql(function, collation, count, arguments);
    if (result.isnull) op_pg_require(OP_NULL);
    return result.value;
}

Datum op_pg_spelled_argument(PGFunction input, op_text value) {
    Datum arguments[] = {op_pg_cstring_argument(value), ObjectIdGetDatum(InvalidOid),
                         Int32GetDatum(NO_TYPE_MODIFIER)};
    return not_null(invoke_from_sql(input, InvalidOid, lengthof(arguments), arguments));
}

void op_pg_spelled_result(PGFunction output, Datum value, op_text_buf *out) {
    op_pg_cstring_result(not_null(invoke_from_sql(output, InvalidOid, 1, &value)), out);
}

#define DIRECT_CALL(...)                                                                                     \
    Datum arguments[] = {__VA_ARGS__};                                                                       \
    return not_null(invoke(function, NULL, collation, lengthof(arguments), arguments))

Datum DirectFunctionCall1Coll(PGFunction function, Oid collation, Datum a) { DIRECT_CALL(a); }
Datum DirectFunctionCall2Coll(PGFunction function, Oid collation, Datum a, Datum b) { DIRECT_CALL(a, b); }

Datum DirectFunctionCall3Coll(PGFunction function, Oid collation, Datum a, Datum b, Datum c) {
    DIRECT_CALL(a, b, c);
}

Datum DirectFunctionCall4Coll(PGFunction function, Oid collation, Datum a, Datum b, Datum c, Datum d) {
    DIRECT_CALL(a, b, c, d);
}

Datum DirectFunctionCall5Coll(PGFunction function, Oid collation, Datum a, Datum b, Datum c, Datum d,
                              Datum e) {
    DIRECT_CALL(a, b, c, d, e);
}

/* No value here is compressed or stored apart, but a function can make one with a header of one byte. */
struct varlena *pg_detoast_datum_packed(struct varlena *value) { return value; }

struct varlena *pg_detoast_datum_copy(struct varlena *value) {
    return op_pg_varlena(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

struct varlena *pg_detoast_datum(struct varlena *value) {
    return VARATT_IS_EXTENDED(value) ? pg_detoast_datum_copy(value) : value;
}

/* A length of -1 stands for a varlena, and -2 for a C string. */
Size datumGetSize(Datum value, bool is_by_value, int length) {
    if (length >= 0) return length;
    return length == -1 ? VARSIZE_ANY(DatumGetPointer(value)) : strlen(DatumGetCString(value)) + 1;
}

Datum datumCopy(Datum value, bool is_by_value, int length) {
    if (is_by_value) return value;
    Size size = datumGetSize(value, is_by_value, length);
    return PointerGetDatum(memcpy(palloc(size), DatumGetPointer(value), size));
}
