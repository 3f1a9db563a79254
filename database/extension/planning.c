#include "extension/versions.h"

#include "extension/planning.h"

#include "executor/executor.h"
#include "optimizer/planner.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

typedef enum { RUNNING, PLANNING, GUESSED, WITHOUT_STATISTICS } Stage;
static Stage stage;
static bool writes;

static planner_hook_type other_planner;
static ExecutorRun_hook_type other_executor;

bool opr_statement_writes(void) { return writes; }

bool opr_planner_takes_a_guess(void) {
    if (stage == PLANNING) stage = GUESSED;
    return stage == GUESSED;
}

/* True if it has answered for the column, by giving it no statistics. */
static bool hide_statistics(PlannerInfo *root, Oid relation, AttrNumber at, VariableStatData *column) {
    Oid type = stage == WITHOUT_STATISTICS ? get_atttype(relation, at) : InvalidOid, output;
    if (!OidIsValid(type)) return false;
    bool varies;
    getTypeOutputInfo(type, &output, &varies);
    const char *schema = get_namespace_name(get_func_namespace(output));
    if (!schema || strcmp(schema, "opreplay") != 0) return false;
    column->statsTuple = NULL;
    return true;
}

static bool hide_for_table(PlannerInfo *root, RangeTblEntry *table, AttrNumber at, VariableStatData *column) {
    return table->rtekind == RTE_RELATION && hide_statistics(root, table->relid, at, column);
}

static PlannedStmt *plan(Query *query, const char *text, int options, ParamListInfo parameters) {
    planner_hook_type make = other_planner ? other_planner : standard_planner;
    Stage outer = stage;
    bool outer_writes = writes;
    PlannedStmt *made;
    PG_TRY();
    {
        stage = PLANNING;
        writes |= query->commandType != CMD_SELECT || query->hasModifyingCTE;
        /* The planner changes the query that it is given. */
        made = make(copyObjectImpl(query), text, options, parameters);
        if (stage == GUESSED) {
            stage = WITHOUT_STATISTICS;
            made = make(query, text, options, parameters);
            ereport(NOTICE, errmsg("planned without the statistics of encrypted columns"),
                    errdetail("Using them needs comparisons that are not in the log."));
        }
    }
    PG_FINALLY();
    {
        stage = outer;
        writes = outer_writes;
    }
    PG_END_TRY();
    return made;
}

/* The planner may call a function that runs a query of its own, which gets no guesses. */
static void run(QueryDesc *query, ScanDirection direction, uint64 count OPR_MORE_RUN_PARAMETERS) {
    Stage outer = stage;
    bool outer_writes = writes;
    PG_TRY();
    {
        stage = RUNNING;
        writes |= query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
        (other_executor ? other_executor : standard_ExecutorRun)(query, direction,
                                                                 count OPR_MORE_RUN_ARGUMENTS);
    }
    PG_FINALLY();
    {
        stage = outer;
        writes = outer_writes;
    }
    PG_END_TRY();
}

void opr_watch_planning(void) {
    other_planner = planner_hook;
    planner_hook = plan;
    other_executor = ExecutorRun_hook;
    ExecutorRun_hook = run;
    get_relation_stats_hook = hide_for_table;
    get_index_stats_hook = hide_statistics;
}
