/* The SQL function of every operator, and the keyed hash. */
#include "extension/calls.h"

#include "extension/lookahead.h"
#include "extension/vacuum.h"

#include "common/hashfn.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "operator.h"
#include "runtime/abi.h"

PG_FUNCTION_INFO_V1(opr_call);
PG_FUNCTION_INFO_V1(opr_test);
PG_FUNCTION_INFO_V1(opr_compare);
PG_FUNCTION_INFO_V1(opr_hash);
PG_FUNCTION_INFO_V1(opr_seeded_hash);
PG_FUNCTION_INFO_V1(opr_extract);

#define ERROR_OF_STATUS(constant, code, name, sqlstate, message) [code] = {sqlstate, message},
static const struct {
    const char *sqlstate;
    const char *message;
} errors[] = {OPR_STATUSES(ERROR_OF_STATUS)};

#define FAULT_NAME(constant, code, name) [code] = (name),
static const char *const faults[] = {OPR_FAULTS(FAULT_NAME)};

OprOperator *opr_named_operators(FunctionCallInfo fcinfo) {
    FmgrInfo *function = fcinfo->flinfo;
    if (likely(function->fn_extra)) return function->fn_extra;
    OprOperator *operators = MemoryContextAllocZero(function->fn_mcxt, OPR_WORDS * sizeof *operators);
    char *name = get_func_name(function->fn_oid), *rest = name;
    for (int i = 0; i < OPR_WORDS && rest; i++) strlcpy(operators[i].name, strsep(&rest, " "), NAMEDATALEN);
    if (name) pfree(name);
    return function->fn_extra = operators;
}

void opr_require_result(const OprOperator *op, const OprAnswer *answer) {
    if (OPR_ENDS_CALL(answer->fault))
        ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
                errmsg("operator %s failed: %s", op->name,
                       answer->fault < lengthof(faults) ? faults[answer->fault] : "unknown"),
                errhint("If recording is on, the call is in the log."));
    if (likely(answer->status == OP_OK)) return;
    uint8 status = answer->status < lengthof(errors) ? answer->status : OP_NOT_SUPPORTED;
    const char *state = errors[status].sqlstate;
    ereport(ERROR, errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4])),
            errmsg("%s", errors[status].message), errdetail("The operator is %s.", op->name));
}

bytea *opr_varlena(OprValue value) {
    bytea *copy = palloc(VARHDRSZ + value.size);
    SET_VARSIZE(copy, VARHDRSZ + value.size);
    memcpy(VARDATA(copy), value.data, value.size);
    return copy;
}

/* Sets fcinfo->isnull if the result is NULL. The answer then has no result. */
static OprAnswer accepted(const OprOperator *op, OprAnswer answer, FunctionCallInfo fcinfo) {
    if (unlikely(answer.status == OP_NULL))
        fcinfo->isnull = true;
    else
        opr_require_result(op, &answer);
    return answer;
}

static OprAnswer call(OprOperator *op, FunctionCallInfo fcinfo) {
    OprAnswer answer;
    if (fcinfo->context && opr_answer_ahead(op, fcinfo, &answer)) return accepted(op, answer, fcinfo);
    struct varlena *detoasted[OPR_MAX_ARGUMENTS];
    OprValue arguments[OPR_MAX_ARGUMENTS];
    /* A foreign key's check gives a cast three arguments, however many it declares (ri_triggers.c). */
    int count = fcinfo->flinfo ? Min(PG_NARGS(), fcinfo->flinfo->fn_nargs) : PG_NARGS();
    if (count > OPR_MAX_ARGUMENTS) elog(ERROR, "%s is declared with too many arguments", op->name);
    for (int i = 0; i < count; i++) arguments[i] = opr_value(detoasted[i] = PG_GETARG_VARLENA_PP(i));
    answer = accepted(op, opr_source->call(op, arguments, count), fcinfo);
    /* An index's support functions must not leak. */
    for (int i = 0; i < count; i++) PG_FREE_IF_COPY(detoasted[i], i);
    return answer;
}

Datum opr_call(PG_FUNCTION_ARGS) {
    OprAnswer answer = call(opr_named_operators(fcinfo), fcinfo);
    if (fcinfo->isnull) PG_RETURN_NULL();
    PG_RETURN_BYTEA_P(opr_varlena(answer.result));
}

Datum opr_test(PG_FUNCTION_ARGS) { PG_RETURN_BOOL(call(opr_named_operators(fcinfo), fcinfo).plain != 0); }

Datum opr_compare(PG_FUNCTION_ARGS) {
    int32 order;
    if (opr_steers_page_deletion(fcinfo, &order)) PG_RETURN_INT32(order);
    PG_RETURN_INT32(call(opr_named_operators(fcinfo), fcinfo).plain);
}

Datum opr_hash(PG_FUNCTION_ARGS) {
    static OprOperator hash = {.name = OPR_HASH_BUILTIN};
    PG_RETURN_UINT32(call(&hash, fcinfo).hash);
}

/* Hash partitions use this one, so stored rows depend on it. With the seed 0, it must equal the plain hash.
 */
Datum opr_seeded_hash(PG_FUNCTION_ARGS) {
    uint32 hash = DatumGetUInt32(DirectFunctionCall1(opr_hash, PG_GETARG_DATUM(0)));
    uint64 seed = PG_GETARG_INT64(1);
    PG_RETURN_UINT64(seed == 0 ? hash : hash_bytes_uint32_extended(hash, seed));
}

/* extract(FIELD from VALUE) is the operator TYPE_extract_FIELD. */
Datum opr_extract(PG_FUNCTION_ARGS) {
    OprValue field = opr_value(PG_GETARG_VARLENA_PP(0)), value = opr_value(PG_GETARG_VARLENA_PP(1));
    uint8 code = value.size > 1 ? (uint8)value.data[1] : 0;
    const char *type = opr_row_of(code >= 1 && code <= OPR_LAST_TYPE ? code : OPR_TIMESTAMP)->name;
    char *name = psprintf("%s_extract_%s", type, asc_tolower(field.data, field.size));
    OprOperator *op = opr_named_operators(fcinfo);
    if (strcmp(op->name, name) != 0) {
        *op = (OprOperator){0};
        strlcpy(op->name, name, sizeof op->name);
    }
    OprAnswer answer = accepted(op, opr_source->call(op, &value, 1), fcinfo);
    if (fcinfo->isnull) PG_RETURN_NULL();
    PG_RETURN_BYTEA_P(opr_varlena(answer.result));
}
