/* Variances and standard deviations, from the operators of operator-corpus/operators/spread.c.

   The functions' SQL names say what they call:
       "spread TYPE [CAST]"      takes a value in, as a TYPE
       "variance FINAL [ROOT]"   gives ROOT(FINAL(squares, sum, count)) */
#include "extension/calls.h"

#include "operator.h"

PG_FUNCTION_INFO_V1(opr_spread);
PG_FUNCTION_INFO_V1(opr_variance);

typedef struct {
    OprOperator add, step;
    int64 count;
    bytea *sum, *squares, *encrypted_count;
} Spread;

static OprOperator operator_of(const OprOperator *type, const char *action) {
    OprOperator op = {0};
    snprintf(op.name, sizeof op.name, "%s_%s", type->name, action);
    return op;
}

/* An answer lasts only until the next call, so this copies it. */
static OprValue result_of(OprOperator *op, const OprValue *arguments, int count) {
    OprAnswer answer = opr_source->call(op, arguments, count);
    opr_require_result(op, &answer);
    return opr_value(opr_varlena(answer.result));
}

static void keep(bytea **place, OprValue value, MemoryContext context) {
    if (*place) pfree(*place);
    MemoryContext outer = MemoryContextSwitchTo(context);
    *place = opr_varlena(value);
    MemoryContextSwitchTo(outer);
}

Datum opr_spread(PG_FUNCTION_ARGS) {
    MemoryContext context;
    if (!AggCheckCallContext(fcinfo, &context)) elog(ERROR, "a spread was called outside an aggregate");
    Spread *spread = PG_ARGISNULL(0) ? NULL : (Spread *)PG_GETARG_POINTER(0);
    if (PG_ARGISNULL(1)) {
        fcinfo->isnull = spread == NULL;
        PG_RETURN_POINTER(spread);
    }
    OprOperator *words = opr_named_operators(fcinfo), *type = &words[1], *cast = &words[2];
    OprValue value = opr_value(PG_GETARG_VARLENA_PP(1));
    if (cast->name[0]) value = result_of(cast, &value, 1);
    if (!spread) {
        spread = MemoryContextAlloc(context, sizeof *spread);
        *spread = (Spread){.add = operator_of(type, "add"), .step = operator_of(type, "squares_step")};
    }
    bool is_first = ++spread->count == 1;
    OprValue sum = is_first ? value : result_of(&spread->add, (OprValue[]){opr_value(spread->sum), value}, 2);
    keep(&spread->sum, sum, context);
    keep(&spread->encrypted_count, opr_source->count(sum, spread->count).result, context);
    if (is_first) {
        OprOperator start = operator_of(type, "squares_start");
        keep(&spread->squares, result_of(&start, &value, 1), context);
    } else {
        OprValue arguments[] = {opr_value(spread->squares), sum, opr_value(spread->encrypted_count), value};
        keep(&spread->squares, result_of(&spread->step, arguments, lengthof(arguments)), context);
    }
    PG_RETURN_POINTER(spread);
}

Datum opr_variance(PG_FUNCTION_ARGS) {
    const Spread *spread = (Spread *)PG_GETARG_POINTER(0);
    OprOperator *words = opr_named_operators(fcinfo), *final = &words[1], *root = &words[2];
    OprValue arguments[] = {opr_value(spread->squares), opr_value(spread->sum),
                            opr_value(spread->encrypted_count)};
    OprAnswer answer = opr_source->call(final, arguments, lengthof(arguments));
    if (answer.status == OP_NULL) PG_RETURN_NULL();
    opr_require_result(final, &answer);
    OprValue variance = opr_value(opr_varlena(answer.result));
    PG_RETURN_BYTEA_P(opr_varlena(root->name[0] ? result_of(root, &variance, 1) : variance));
}
