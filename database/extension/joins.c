/* string_agg. Adding each value to the whole text so far would take quadratic time, and as much of the log.
   So the text is kept in pieces, each more than twice as long as the next, and only neighbours are joined.

   The SQL name of the step is "join OPERATOR". */
#include "extension/calls.h"

#include "nodes/pg_list.h"

PG_FUNCTION_INFO_V1(opr_join);
PG_FUNCTION_INFO_V1(opr_joined);

typedef struct {
    OprOperator *concatenate; /* in the fn_extra of the step */
    MemoryContext context;
    List *pieces; /* of bytea, in their order */
} Join;

static void push(Join *join, OprValue value) {
    MemoryContext outer = MemoryContextSwitchTo(join->context);
    join->pieces = lappend(join->pieces, opr_varlena(value));
    MemoryContextSwitchTo(outer);
}

/* The last piece is number 1. */
static OprValue from_end(const Join *join, int number) {
    return opr_value(list_nth(join->pieces, list_length(join->pieces) - number));
}

static void join_last_two(Join *join) {
    OprValue pair[] = {from_end(join, 2), from_end(join, 1)};
    OprAnswer answer = opr_source->call(join->concatenate, pair, lengthof(pair));
    opr_require_result(join->concatenate, &answer);
    for (size_t i = 0; i < lengthof(pair); i++) {
        pfree(llast(join->pieces));
        join->pieces = list_delete_last(join->pieces);
    }
    push(join, answer.result);
}

static void add(Join *join, OprValue value) {
    push(join, value);
    while (list_length(join->pieces) > 1 && from_end(join, 2).size <= 2 * from_end(join, 1).size)
        join_last_two(join);
}

/* The arguments are the state, a value, and the separator that goes before it unless it is the first. */
Datum opr_join(PG_FUNCTION_ARGS) {
    MemoryContext context;
    if (!AggCheckCallContext(fcinfo, &context)) elog(ERROR, "a join was called outside an aggregate");
    Join *join = PG_ARGISNULL(0) ? NULL : (Join *)PG_GETARG_POINTER(0);
    if (PG_ARGISNULL(1)) {
        fcinfo->isnull = join == NULL;
        PG_RETURN_POINTER(join);
    }
    if (!join) {
        join = MemoryContextAlloc(context, sizeof *join);
        *join = (Join){.concatenate = &opr_named_operators(fcinfo)[1], .context = context};
    } else if (!PG_ARGISNULL(2)) {
        add(join, opr_value(PG_GETARG_VARLENA_PP(2)));
    }
    add(join, opr_value(PG_GETARG_VARLENA_PP(1)));
    PG_RETURN_POINTER(join);
}

/* It leaves the state's meaning as it was, so a window may go on with it. */
Datum opr_joined(PG_FUNCTION_ARGS) {
    Join *join = (Join *)PG_GETARG_POINTER(0);
    while (list_length(join->pieces) > 1) join_last_two(join);
    PG_RETURN_BYTEA_P(opr_varlena(from_end(join, 1)));
}
