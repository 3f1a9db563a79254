/* Finds the calls that a plan is sure to make for the rows of a sequential scan: those in its conditions, as
   long as each is an operator, and after them those in its output and in the aggregates right above it.
   Their arguments may be columns, constants, parameters, plain values that are encrypted, and other such
   calls. */
#include "extension/calls.h"

#include "extension/encrypt.h"
#include "extension/lookahead.h"
#include "extension/scans.h"

#include "access/tableam.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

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

static List *arguments_of(const Node *expression) {
    return IsA(expression, OpExpr)     ? ((const OpExpr *)expression)->args
           : IsA(expression, FuncExpr) ? ((const FuncExpr *)expression)->args
                                       : NIL;
}

/* NULL unless the expression encrypts a plain value, and gives equal ones the same ciphertext. */
static FunctionCallInfo shared_encryption(const Search *search, const Node *expression) {
    FunctionCallInfo call =
        IsA(expression, FuncExpr) ? prepared_call(search->steps, expression, opr_encrypt) : NULL;
    return call && opr_is_encryption(expression) && opr_shares_ciphertexts(expression) ? call : NULL;
}

/* Whether it gives one ciphertext for all rows. The calls in it that can do so are told to. */
static bool is_steady(const Search *search, const Node *expression) {
    if (IsA(expression, Const) || IsA(expression, Param)) return true;
    List *arguments = arguments_of(expression);
    if (shared_encryption(search, expression)) {
        Node *value = linitial(arguments);
        return !contain_var_clause(value) && !contain_volatile_functions(value) && !contain_subplans(value);
    }
    FunctionCallInfo call = arguments ? prepared_call(search->steps, expression, opr_call) : NULL;
    if (!call || call->nargs > OPR_MAX_ARGUMENTS) return false;
    check_stack_depth();
    for (int i = 0; i < call->nargs; i++)
        if (!is_steady(search, list_nth(arguments, i))) return false;
    if (!call->context) opr_add_steady_site(search->scan, call);
    return true;
}

static const OprSite *add_site(const Search *search, const Node *expression, PGFunction function);

static OprOrigin origin_of(const Search *search, const Node *argument) {
    FunctionCallInfo encryption = shared_encryption(search, argument);
    if (encryption) return (OprOrigin){column_of(search, linitial(arguments_of(argument))), NULL, encryption};
    return (OprOrigin){column_of(search, argument), add_site(search, argument, opr_call), NULL};
}

/* NULL unless the expression is a call of `function` whose arguments can all be foreseen. */
static const OprSite *add_site(const Search *search, const Node *expression, PGFunction function) {
    List *arguments = arguments_of(expression);
    FunctionCallInfo call = arguments ? prepared_call(search->steps, expression, function) : NULL;
    if (!call || call->nargs > OPR_MAX_ARGUMENTS) return NULL;
    check_stack_depth();
    OprOrigin origins[OPR_MAX_ARGUMENTS];
    bool foreseen = true, varies = false;
    for (int i = 0; i < call->nargs; i++) {
        const Node *argument = list_nth(arguments, i);
        origins[i] = origin_of(search, argument);
        if (origins[i].column || origins[i].site)
            varies = true;
        else if (!is_steady(search, argument))
            foreseen = false;
    }
    return foreseen && varies ? opr_add_site(search->scan, search->gate, call, origins) : NULL;
}

/* For the conditions from this one on, which are called row by row. */
static void search_steady_operands(const Search *search, const List *conditions, int first) {
    for (int i = first; i < list_length(conditions); i++) {
        const List *operands = arguments_of(list_nth(conditions, i));
        for (int k = 0; k < list_length(operands); k++) is_steady(search, list_nth(operands, k));
    }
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
    for (int i = 0; i < list_length(plan->qual); i++) {
        search.gate = add_site(&search, list_nth(plan->qual, i), opr_test);
        if (search.gate) continue;
        search_steady_operands(&search, plan->qual, i);
        return;
    }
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
