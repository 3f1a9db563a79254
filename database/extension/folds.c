/* Aggregates as folds. Values wait in the state, and go to the source many at a time.

   The functions' SQL names say what they do:
       "fold STEP [START]"   takes a value in; the total starts as START of the first value, or as that value
       "merge STEP"          joins the states of parallel workers
       "total"               gives the total
       "average FINAL"       gives FINAL(total, count) */
#include "extension/calls.h"

#include "libpq/pqformat.h"

PG_FUNCTION_INFO_V1(opr_fold);
PG_FUNCTION_INFO_V1(opr_merge);
PG_FUNCTION_INFO_V1(opr_total);
PG_FUNCTION_INFO_V1(opr_average);
PG_FUNCTION_INFO_V1(opr_serialize);
PG_FUNCTION_INFO_V1(opr_deserialize);

/* A hash aggregate has a state for each group, so a batch is small. */
#define BATCH_VALUES 64
#define BATCH_BYTES 8192

typedef struct {
    OprOperator *step; /* in the fn_extra of the aggregate's own function */
    int64 count;
    int held;    /* the total, then the values that wait */
    uint32 used; /* bytes: each is a size and its data */
    uint32 room;
    char *bytes;
} Fold;

static void hold(Fold *fold, OprValue value) {
    uint32 needed = fold->used + sizeof value.size + value.size;
    if (needed > fold->room) {
        fold->room = Max(needed, Min(2 * fold->room, BATCH_BYTES));
        fold->bytes = repalloc(fold->bytes, fold->room);
    }
    memcpy(fold->bytes + fold->used, &value.size, sizeof value.size);
    memcpy(fold->bytes + fold->used + sizeof value.size, value.data, value.size);
    fold->used = needed;
    fold->held++;
}

static Fold *new_fold(MemoryContext context, OprOperator *step, OprValue total, int64 count) {
    Fold *fold = MemoryContextAlloc(context, sizeof *fold);
    uint32 room = sizeof total.size + total.size;
    *fold = (Fold){.step = step, .count = count, .room = room, .bytes = MemoryContextAlloc(context, room)};
    hold(fold, total);
    return fold;
}

/* It leaves the state's meaning as it was, so a final function may call it on a state that goes on. */
static OprValue total_of(Fold *fold) {
    OprValue values[BATCH_VALUES + 1] = {0};
    const char *at = fold->bytes;
    for (int i = 0; i < fold->held; i++) {
        memcpy(&values[i].size, at, sizeof values[i].size);
        values[i].data = at + sizeof values[i].size;
        at = values[i].data + values[i].size;
    }
    if (fold->held == 1) return values[0];
    OprAnswer answer = opr_source->fold(fold->step, values, fold->held);
    opr_require_result(fold->step, &answer);
    fold->held = 0;
    fold->used = 0;
    hold(fold, answer.result);
    return (OprValue){fold->bytes + sizeof answer.result.size, answer.result.size};
}

static void add(Fold *fold, OprValue value, int64 count) {
    hold(fold, value);
    fold->count += count;
    if (fold->held > BATCH_VALUES || fold->used >= BATCH_BYTES) total_of(fold);
}

static MemoryContext aggregate_context(FunctionCallInfo fcinfo) {
    MemoryContext context;
    if (!AggCheckCallContext(fcinfo, &context)) elog(ERROR, "a fold was called outside an aggregate");
    return context;
}

static Fold *state(FunctionCallInfo fcinfo, int argument) {
    return PG_ARGISNULL(argument) ? NULL : (Fold *)PG_GETARG_POINTER(argument);
}

static Datum as_state(FunctionCallInfo fcinfo, Fold *fold) {
    fcinfo->isnull = fold == NULL;
    return PointerGetDatum(fold);
}

Datum opr_fold(PG_FUNCTION_ARGS) {
    Fold *fold = state(fcinfo, 0);
    if (PG_ARGISNULL(1)) return as_state(fcinfo, fold);
    OprValue value = opr_value(PG_GETARG_VARLENA_PP(1));
    if (fold) {
        add(fold, value, 1);
        PG_RETURN_POINTER(fold);
    }
    OprOperator *words = opr_named_operators(fcinfo), *start = &words[2];
    if (start->name[0]) {
        OprAnswer answer = opr_source->call(start, &value, 1);
        opr_require_result(start, &answer);
        value = answer.result;
    }
    PG_RETURN_POINTER(new_fold(aggregate_context(fcinfo), &words[1], value, 1));
}

Datum opr_merge(PG_FUNCTION_ARGS) {
    Fold *fold = state(fcinfo, 0), *other = state(fcinfo, 1);
    if (other && fold) add(fold, total_of(other), other->count);
    if (other && !fold)
        fold = new_fold(aggregate_context(fcinfo), &opr_named_operators(fcinfo)[1], total_of(other),
                        other->count);
    return as_state(fcinfo, fold);
}

Datum opr_total(PG_FUNCTION_ARGS) { PG_RETURN_BYTEA_P(opr_varlena(total_of(state(fcinfo, 0)))); }

Datum opr_average(PG_FUNCTION_ARGS) {
    Fold *fold = state(fcinfo, 0);
    OprOperator *final = &opr_named_operators(fcinfo)[1];
    OprValue total = total_of(fold);
    OprValue arguments[] = {total, opr_value(opr_varlena(opr_source->count(total, fold->count).result))};
    OprAnswer answer = opr_source->call(final, arguments, lengthof(arguments));
    opr_require_result(final, &answer);
    PG_RETURN_BYTEA_P(opr_varlena(answer.result));
}

Datum opr_serialize(PG_FUNCTION_ARGS) {
    Fold *fold = state(fcinfo, 0);
    OprValue total = total_of(fold);
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendint64(&out, fold->count);
    pq_sendbytes(&out, total.data, (int)total.size);
    PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

Datum opr_deserialize(PG_FUNCTION_ARGS) {
    aggregate_context(fcinfo);
    OprValue sent = opr_value(PG_GETARG_VARLENA_PP(0));
    StringInfoData in = {.data = (char *)sent.data, .len = (int)sent.size};
    int64 count = pq_getmsgint64(&in);
    OprValue total = {in.data + in.cursor, in.len - in.cursor};
    PG_RETURN_POINTER(new_fold(CurrentMemoryContext, NULL, total, count));
}
