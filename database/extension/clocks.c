/* In a clone, now() has a value that no recorded query saw. So before a statement is planned, each encryption
   of a clock's reading is replaced by the ciphertext that it gave when it was recorded. */
#include "extension/encrypt.h"

#include "extension/calls.h"
#include "extension/clocks.h"
#include "extension/replay.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"

static planner_hook_type other_planner;

static Node *as_recorded(Node *node, void *unused) {
    if (!node) return NULL;
    if (IsA(node, Query)) return (Node *)query_tree_mutator((Query *)node, as_recorded, unused, 0);
    if (opr_is_encryption(node) && opr_reads_only_clocks(linitial(((FuncExpr *)node)->args))) {
        /* The recorded expression had been through the planner. */
        uint32 reading = opr_reading_of(eval_const_expressions(NULL, node));
        OprValue recorded = reading ? opr_replay_clock(reading) : (OprValue){NULL, 0};
        if (recorded.data)
            return (Node *)makeConst(exprType(node), -1, InvalidOid, -1,
                                     PointerGetDatum(opr_varlena(recorded)), false, false);
    }
    return expression_tree_mutator(node, as_recorded, unused);
}

static PlannedStmt *plan(Query *query, const char *text, int options, ParamListInfo parameters) {
    query = (Query *)as_recorded((Node *)query, NULL);
    return (other_planner ? other_planner : standard_planner)(query, text, options, parameters);
}

void opr_stop_clocks(void) {
    other_planner = planner_hook;
    planner_hook = plan;
}
