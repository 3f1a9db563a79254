/* The hooks through which a connection with a scope is guarded. Without a scope, each only calls the next. */
#include "extension/sight.h"

#include "extension/calls.h"
#include "extension/live.h"

#include "access/parallel.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_namespace.h"
#include "commands/copy.h"
#include "lib/stringinfo.h"
#include "nodes/makefuncs.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(opr_veil);

/* Set in the byte of a ciphertext that has its type. opreplay_database/viewers/sight.py looks for it. */
#define VEIL 0x80

static planner_hook_type other_planner;
static get_relation_info_hook_type other_describer;
static ProcessUtility_hook_type other_utility;
static needs_fmgr_hook_type other_needs_watching;
static fmgr_hook_type other_watcher;
static object_access_hook_type other_checker;

/* The running functions and commands that would get a query's rows in the client's place. */
static int receivers;

static bool has_scope(void) { return opr_scope()[0] != '\0'; }

/* The ciphertext is followed by a NUL and the label of the column that it is read from, whose rule counts
   too. The function is not strict, so that its refusal does not tell NULL from a value. */
Datum opr_veil(PG_FUNCTION_ARGS) {
    if (receivers > 0)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("a function may not fetch a column that this role has not been granted"));
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) PG_RETURN_NULL();
    if (!opr_can_be_veiled(get_fn_expr_argtype(fcinfo->flinfo, 0)))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("only an encrypted value can be veiled"));
    OprValue value = opr_value(PG_GETARG_VARLENA_PP(0)), column = opr_value(PG_GETARG_VARLENA_PP(1));
    StringInfoData veiled;
    initStringInfo(&veiled);
    appendBinaryStringInfo(&veiled, value.data, (int)value.size);
    ((uint8 *)veiled.data)[1] |= VEIL;
    appendStringInfoChar(&veiled, '\0');
    appendBinaryStringInfo(&veiled, column.data, (int)column.size);
    PG_RETURN_BYTEA_P(opr_varlena((OprValue){veiled.data, veiled.len}));
}

static PlannedStmt *plan(Query *query, const char *text, int options, ParamListInfo parameters) {
    if (has_scope()) opr_guard_query(query, receivers == 0 && !IsParallelWorker());
    return (other_planner ? other_planner : standard_planner)(query, text, options, parameters);
}

/* A scan of an index gives its rows in their order with no call, even if no query asks for that. */
static void describe(PlannerInfo *root, Oid table, bool has_children, RelOptInfo *description) {
    if (other_describer) other_describer(root, table, has_children, description);
    if (!has_scope() || !opr_first_unseen(table)) return;
    Relation opened = relation_open(table, NoLock);
    opr_refuse_unseen_partitioning(opened);
    relation_close(opened, NoLock);
    List *kept = NIL;
    for (int i = 0; i < list_length(description->indexlist); i++) {
        IndexOptInfo *index = list_nth(description->indexlist, i);
        if (!opr_unseen_in_index(table, index->indexoid)) kept = lappend(kept, index);
    }
    description->indexlist = kept;
}

/* A watched function is not inlined either, which would happen after the planner's hook has run. */
static bool is_watched(Oid function) {
    if (!has_scope()) return false;
    Oid schema = get_func_namespace(function);
    return schema != PG_CATALOG_NAMESPACE && schema != get_namespace_oid("opreplay", true);
}

static bool needs_watching(Oid function) {
    return is_watched(function) || (other_needs_watching && other_needs_watching(function));
}

static void watch(FmgrHookEventType event, FmgrInfo *function, Datum *state) {
    if (other_watcher) other_watcher(event, function, state);
    receivers += event == FHET_START ? 1 : -1;
}

pg_attribute_noreturn() static void refuse_all_but_owner(const char *deed) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("only the owner may %s through the proxy", deed));
}

/* These built-in functions run SQL, and cannot be watched. Not every call of one is in a query. */
static void check_call(ObjectAccessType access, Oid catalog, Oid object, int column, void *details) {
    if (other_checker) other_checker(access, catalog, object, column, details);
    if (access != OAT_FUNCTION_EXECUTE || object >= FirstUnpinnedObjectId || !has_scope()) return;
    const char *name = get_func_name(object);
    if (strstr(name, "_to_xml") || strcmp(name, "ts_stat") == 0 || strcmp(name, "ts_rewrite") == 0)
        refuse_all_but_owner(psprintf("call %s()", name));
}

static Node *selection_of(const CopyStmt *copy, Relation table) {
    SelectStmt *select = makeNode(SelectStmt);
    const List *columns = CopyGetAttnums(RelationGetDescr(table), table, copy->attlist);
    for (int i = 0; i < list_length(columns); i++) {
        ColumnRef *column = makeNode(ColumnRef);
        AttrNumber number = (AttrNumber)list_nth_int(columns, i);
        column->fields = list_make1(makeString(get_attname(RelationGetRelid(table), number, false)));
        column->location = -1;
        ResTarget *target = makeNode(ResTarget);
        target->val = (Node *)column;
        target->location = -1;
        select->targetList = lappend(select->targetList, target);
    }
    RangeVar *only = copyObjectImpl(copy->relation);
    only->inh = false;
    select->fromClause = list_make1(only);
    return (Node *)select;
}

/* COPY reads a table without the planner, so it is given a query instead. */
static void guard_copy(CopyStmt *copy) {
    Relation table = relation_openrv(copy->relation, AccessShareLock);
    Oid id = RelationGetRelid(table);
    if (copy->is_from) {
        const List *columns = CopyGetAttnums(RelationGetDescr(table), table, copy->attlist);
        for (int i = 0; i < list_length(columns); i++) {
            AttrNumber column = (AttrNumber)list_nth_int(columns, i);
            if (opr_column_is_unseen(id, column)) opr_refuse_unseen("write", id, column);
        }
        opr_require_writable(id);
    } else if (id == RelationRelationId ||
               (RELKIND_HAS_STORAGE(table->rd_rel->relkind) && opr_first_unseen(id))) {
        copy->query = selection_of(copy, table);
        copy->relation = NULL;
        copy->attlist = NIL;
    }
    relation_close(table, NoLock);
}

/* The table whose values a command may read without a query, or whose columns it may give other names. */
static const RangeVar *table_changed_by(const Node *command) {
    switch (nodeTag(command)) {
    case T_AlterTableStmt: return ((const AlterTableStmt *)command)->relation;
    case T_AlterObjectSchemaStmt: return ((const AlterObjectSchemaStmt *)command)->relation;
    case T_ClusterStmt: return ((const ClusterStmt *)command)->relation;
    case T_IndexStmt: return ((const IndexStmt *)command)->relation;
    case T_RenameStmt: return ((const RenameStmt *)command)->relation;
    default: return NULL;
    }
}

static bool changes_password(const Node *command) {
    const List *options = IsA(command, AlterRoleStmt) ? ((const AlterRoleStmt *)command)->options : NIL;
    for (int i = 0; i < list_length(options); i++)
        if (strcmp(list_nth_node(DefElem, options, i)->defname, "password") == 0) return true;
    return false;
}

static PlannedStmt *guard_command(PlannedStmt *planned, ProcessUtilityContext context) {
    const Node *command = planned->utilityStmt;
    /* Its estimates come from the statistics of all columns. */
    if (IsA(command, ExplainStmt)) refuse_all_but_owner("use EXPLAIN");
    /* Such code could fetch the rows that a cursor has veiled already, and look at them. */
    if (IsA(command, DoStmt) || IsA(command, CreateFunctionStmt))
        refuse_all_but_owner("use DO or create a function");
    /* The proxy would not let the role in again with a password that the owner has not accepted. */
    if (changes_password(command)) refuse_all_but_owner("change a password");
    if (IsA(command, CopyStmt) && ((const CopyStmt *)command)->relation) {
        planned = copyObjectImpl(planned);
        guard_copy((CopyStmt *)planned->utilityStmt);
    }
    /* CREATE TABLE runs such commands on its new table, which is empty. */
    const RangeVar *name = context == PROCESS_UTILITY_SUBCOMMAND ? NULL : table_changed_by(command);
    Oid table = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
    if (OidIsValid(table) && opr_first_unseen(table))
        opr_refuse_unseen("alter or index the table of", table, opr_first_unseen(table));
    return planned;
}

static bool gives_rows_to_client(const Node *command) {
    return IsA(command, DeclareCursorStmt) || IsA(command, FetchStmt) || IsA(command, CopyStmt) ||
           IsA(command, ExecuteStmt) || IsA(command, TransactionStmt);
}

static void run_command(PlannedStmt *planned, const char *text, bool is_shared, ProcessUtilityContext context,
                        ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *destination,
                        QueryCompletion *completion) {
    ProcessUtility_hook_type run = other_utility ? other_utility : standard_ProcessUtility;
    int outer = receivers;
    PG_TRY();
    {
        receivers += has_scope() && !gives_rows_to_client(planned->utilityStmt);
        run(has_scope() ? guard_command(planned, context) : planned, text, is_shared, context, parameters,
            environment, destination, completion);
    }
    PG_FINALLY();
    { receivers = outer; }
    PG_END_TRY();
}

void opr_init_sight(void) {
    other_planner = planner_hook;
    planner_hook = plan;
    other_describer = get_relation_info_hook;
    get_relation_info_hook = describe;
    other_utility = ProcessUtility_hook;
    ProcessUtility_hook = run_command;
    other_needs_watching = needs_fmgr_hook;
    needs_fmgr_hook = needs_watching;
    other_watcher = fmgr_hook;
    fmgr_hook = watch;
    other_checker = object_access_hook;
    object_access_hook = check_call;
}
