/* When statements and objects are checked. A query is searched for misuse (misuse.c) once it is analyzed.
   The objects that a command has created or altered go to the SQL function "admit", which has the rules for
   them (opreplay_database/guards.sql). */
#include "extension/misuse.h"

#include "extension/containers.h"
#include "extension/guards.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

PG_FUNCTION_INFO_V1(opr_before_command);
PG_FUNCTION_INFO_V1(opr_take_touched);

static post_parse_analyze_hook_type other_analyzer;
static object_access_hook_type other_watcher;

/* The objects that this transaction has created or altered since "admit" last ran. */
static List *touched;
static bool builds_concurrently;

static void check_query(Query *query, bool only_shown) {
    Node *utility = query->utilityStmt;
    if (!utility)
        opr_refuse_misuse((Node *)query,
                          only_shown && query->commandType == CMD_SELECT && !query->hasModifyingCTE);
    else if (IsA(utility, CreateTableAsStmt))
        check_query((Query *)((CreateTableAsStmt *)utility)->query, false);
    else if (IsA(utility, DeclareCursorStmt))
        check_query((Query *)((DeclareCursorStmt *)utility)->query, only_shown);
    else if (IsA(utility, CallStmt))
        opr_refuse_misuse((Node *)((CallStmt *)utility)->funcexpr, false);
}

static void after_analysis(ParseState *parser, Query *query, JumbleState *jumble) {
    if (other_analyzer) other_analyzer(parser, query, jumble);
    /* SQL and PL/pgSQL set this hook to resolve their variables. A function's result may go anywhere. */
    bool is_in_function = parser->p_post_columnref_hook != NULL;
    check_query(query, !is_in_function);
}

/* The expression that converts a column is stored nowhere, and has run by the time that "admit" does. */
static void check_conversion(Relation table, const AlterTableCmd *command) {
    const ColumnDef *column = (ColumnDef *)command->def;
    ParseState *parser = make_parsestate(NULL);
    addNSItemToQuery(parser, addRangeTableEntryForRelation(parser, table, AccessShareLock, NULL, false, true),
                     false, true, true);
    Oid source = InvalidOid, target = typenameTypeId(parser, column->typeName);
    if (column->raw_default) {
        Node *value =
            transformExpr(parser, copyObjectImpl(column->raw_default), EXPR_KIND_ALTER_COL_TRANSFORM);
        opr_refuse_misuse(value, false);
        source = exprType(value);
    } else {
        int number = attnameAttNum(table, command->name, false);
        if (number != InvalidAttrNumber) source = attnumTypeId(table, number);
    }
    if (opr_holds_ciphertext(source) && !opr_holds_ciphertext(target))
        opr_refuse_hex(psprintf("changing the column \"%s\" to %s", command->name, format_type_be(target)));
    free_parsestate(parser);
}

static void check_conversions(AlterTableStmt *statement) {
    for (int i = 0; i < list_length(statement->cmds); i++) {
        const AlterTableCmd *command = list_nth(statement->cmds, i);
        if (command->subtype != AT_AlterColumnType) continue;
        /* This checks the user's rights, and takes the lock that the command is about to take. */
        Oid found = AlterTableLookupRelation(statement, AccessExclusiveLock);
        if (!OidIsValid(found)) return;
        Relation table = relation_open(found, NoLock);
        check_conversion(table, command);
        relation_close(table, NoLock);
    }
}

/* The event trigger at the start of each command. Calling it also loads this library, with its hooks. */
Datum opr_before_command(PG_FUNCTION_ARGS) {
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) elog(ERROR, "an event trigger was called as a function");
    Node *statement = ((EventTriggerData *)fcinfo->context)->parsetree;
    if (IsA(statement, AlterTableStmt)) check_conversions((AlterTableStmt *)statement);
    if (IsA(statement, IndexStmt)) builds_concurrently = ((IndexStmt *)statement)->concurrent;
    PG_RETURN_VOID();
}

static void note_object(ObjectAccessType access, Oid catalog, Oid object, int column, void *details) {
    if (other_watcher) other_watcher(access, catalog, object, column, details);
    bool is_altered = access == OAT_POST_ALTER && (catalog == RelationRelationId ||
                                                   catalog == PolicyRelationId || catalog == TypeRelationId);
    if (access != OAT_POST_CREATE && !is_altered) return;
    MemoryContext before = MemoryContextSwitchTo(TopTransactionContext);
    touched = lappend_oid(touched, object);
    MemoryContextSwitchTo(before);
}

Datum opr_take_touched(PG_FUNCTION_ARGS) {
    ArrayBuildState *objects = initArrayResult(OIDOID, CurrentMemoryContext, false);
    for (int i = 0; i < list_length(touched); i++)
        accumArrayResult(objects, ObjectIdGetDatum(list_nth_oid(touched, i)), false, OIDOID,
                         CurrentMemoryContext);
    list_free(touched);
    touched = NIL;
    return makeArrayResult(objects, CurrentMemoryContext);
}

/* CREATE INDEX CONCURRENTLY commits its index before it builds it. A refusal at the command's end would leave
   that index behind, so it is admitted before this first commit. */
static void at_transaction_end(XactEvent event, void *unused) {
    bool admits = event == XACT_EVENT_PRE_COMMIT && builds_concurrently;
    builds_concurrently = false;
    if (admits) {
        CommandCounterIncrement();
        PushActiveSnapshot(GetTransactionSnapshot());
        SPI_connect();
        SPI_execute("SELECT opreplay.admit()", false, 0);
        SPI_finish();
        PopActiveSnapshot();
    }
    touched = NIL;
}

void opr_init_guards(void) {
    DefineCustomBoolVariable("opreplay.guards",
                             "Refuses SQL that would give other results on encrypted values.", NULL,
                             &opr_guards_are_on, true, PGC_USERSET, 0, NULL, NULL, NULL);
    other_analyzer = post_parse_analyze_hook;
    post_parse_analyze_hook = after_analysis;
    other_watcher = object_access_hook;
    object_access_hook = note_object;
    RegisterXactCallback(at_transaction_end, NULL);
}
