/* Finds the calls that a plan is sure to make for the rows of a sequential scan: those in its conditions, as
   long as each is an operator, and after them those in its output and in the aggregates right above it.
   Their arguments may be columns, constants, parameters and other such calls. */
#include "extension/calls.h"

#include "extension/lookahead.h"
#include "extension/scans.h"

#include "access/tableam.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

typedef struct {
    SeqScanState *scan;
    const OprSite *gate;
    ExprState *steps; /* What the executor has made of the expressions that are being searched. */
} Search;

static ExecutorStart_hook_type other_start;

static FunctionCallInfo prepared_call(ExprState *steps, const Node *expression, PGFunction function) {
    for (int i = 0; i < steps->steps_len; i++) {
        ExprEvalStep *step = &steps->steps[i];
        ExprEvalOp kind = ExecEvalStepOp(steps, step);
        if (OPR_IS_STRICT_CALL(kind) && step->d.func.finfo->fn_expr == expression &&
            step->d.func.fn_addr == function)
            return step->d.func.fcinfo_data;
    }
    return NULL;
}

static AttrNumber column_of(const Search *search, const Node *expression) {
    if (!IsA(expression, Var)) return InvalidAttrNumber;
    const Var *variable = (const Var *)expression;
    if (variable->varno != OUTER_VAR) return Max(variable->varattno, InvalidAttrNumber);
    const TargetEntry *output = list_nth(search->scan->ss.ps.plan->targetlist, variable->varattno - 1);
    return column_of(search, (const Node *)output->expr);
}

/* NULL unless the expression is a call of `function` whose arguments can all be foreseen. */
static const OprSite *add_site(const Search *search, const Node *expression, PGFunction function) {
    List *arguments = IsA(expression, OpExpr)     ? ((const OpExpr *)expression)->args
                      : IsA(expression, FuncExpr) ? ((const FuncExpr *)expression)->args
                                                  : NIL;
    FunctionCallInfo call = arguments ? prepared_call(search->steps, expression, function) : NULL;
    if (!call || call->nargs > OPR_MAX_ARGUMENTS) return NULL;
    check_stack_depth();
    OprOrigin origins[OPR_MAX_ARGUMENTS];
    bool foreseen = true, varies = false;
    for (int i = 0; i < call->nargs; i++) {
        const Node *argument = list_nth(arguments, i);
        origins[i] = (OprOrigin){column_of(search, argument), add_site(search, argument, opr_call)};
        if (origins[i].column || origins[i].site)
            varies = true;
        else if (!IsA(argument, Const) && !IsA(argument, Param))
            foreseen = false;
    }
    return foreseen && varies ? opr_add_site(search->scan, search->gate, call, origins) : NULL;
}

static void search_list(Search search, ExprState *steps, const List *entries) {
    search.steps = steps;
    for (int i = 0; i < list_length(entries); i++) {
        const Node *expression = (const Node *)((const TargetEntry *)list_nth(entries, i))->expr;
        if (!add_site(&search, expression, opr_call)) add_site(&search, expression, opr_test);
    }
}

/* These take each row in before they ask for the next. */
static bool keeps_step(const AggState *aggregates) {
    return (aggregates->aggstrategy == AGG_PLAIN || aggregates->aggstrategy == AGG_HASHED) &&
           aggregates->phase->evaltrans;
}

static void search_scan(SeqScanState *scan, PlanState *parent) {
    if (scan->ss.ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine()) return;
    const Plan *plan = scan->ss.ps.plan;
    Search search = {scan, NULL, scan->ss.ps.qual};
    for (int i = 0; i < list_length(plan->qual); i++)
        if (!(search.gate = add_site(&search, list_nth(plan->qual, i), opr_test))) return;
    if (scan->ss.ps.ps_ProjInfo) search_list(search, &scan->ss.ps.ps_ProjInfo->pi_state, plan->targetlist);
    if (!parent || !IsA(parent, AggState) || outerPlanState(parent) != &scan->ss.ps) return;
    const AggState *aggregates = (AggState *)parent;
    for (int i = 0; keeps_step(aggregates) && i < aggregates->numtrans; i++) {
        const Aggref *aggregate = aggregates->pertrans[i].aggref;
        if (!aggregate->aggfilter) search_list(search, aggregates->phase->evaltrans, aggregate->args);
    }
}

static bool visit(PlanState *node, void *parent) {
    if (IsA(node, SeqScanState)) search_scan((SeqScanState *)node, parent);
    return planstate_tree_walker(node, visit, node);
}

static void start(QueryDesc *query, int flags) {
    (other_start ? other_start : standard_ExecutorStart)(query, flags);
    if (!(flags & EXEC_FLAG_EXPLAIN_ONLY)) visit(query->planstate, NULL);
}

void opr_watch_scans(void) {
    other_start = ExecutorStart_hook;
    ExecutorStart_hook = start;
}
