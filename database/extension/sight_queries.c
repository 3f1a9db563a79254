/* An unseen value may only travel to the client as it is. If the role lacks staff.pay,

       SELECT row(pay) FROM staff                  becomes    SELECT row(veil(pay, 'staff.pay')) FROM staff
       SELECT name FROM staff WHERE pay IS NULL    is refused

   The veil tells the proxy to mask the value, whatever its label. The query comes from the planner's hook, so
   its views, rules and policies are written out. A refusal never depends on what the tables hold. */
#include "extension/sight.h"

#include "extension/containers.h"

#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext_data.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_func.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

/* The unseen column that a value comes from. `column` is 0 if there is none. */
typedef struct {
    Oid table;
    AttrNumber column;
} Origin;

static const Origin seen = {0};

/* A query that is being guarded, inside those of `outer`. */
typedef struct Level {
    Query *query;
    struct Level *outer;
    List *guarded, *outputs; /* Its subqueries so far, and for each an Origin for every output. */
} Level;

static Origin *guard(Query *query, Level *outer);
static bool forbid(Node *node, Level *level);

static void refuse(const char *deed, Origin origin) {
    if (origin.column) opr_refuse_unseen(deed, origin.table, origin.column);
}

static void refuse_use(Origin origin) { refuse("filter, sort, join, group or compute on", origin); }

static List *outputs_of(const Query *query) {
    return query->commandType == CMD_SELECT ? query->targetList : query->returningList;
}

/* The column 0 is the whole row. */
static Origin origin_in(const Query *query, const Origin *outputs, AttrNumber column) {
    for (int i = 0; i < list_length(outputs_of(query)); i++)
        if (outputs[i].column && (column == 0 || column == i + 1)) return outputs[i];
    return seen;
}

/* Guards the subquery when it is first asked about. */
static Origin output_of(Query *subquery, AttrNumber column, Level *level) {
    for (int i = 0; i < list_length(level->guarded); i++)
        if (list_nth(level->guarded, i) == subquery)
            return origin_in(subquery, list_nth(level->outputs, i), column);
    Origin *outputs = guard(subquery, level);
    level->guarded = lappend(level->guarded, subquery);
    level->outputs = lappend(level->outputs, outputs);
    return origin_in(subquery, outputs, column);
}

static Level *above(Level *level, Index steps) {
    for (; steps > 0; steps--) level = level->outer;
    return level;
}

static Origin output_of_named(const RangeTblEntry *table, AttrNumber column, Level *level) {
    if (table->self_reference) return seen; /* `guard` lets no recursive query have an unseen output. */
    level = above(level, table->ctelevelsup);
    for (int i = 0; i < list_length(level->query->cteList); i++) {
        const CommonTableExpr *named = list_nth(level->query->cteList, i);
        if (strcmp(named->ctename, table->ctename) == 0)
            return output_of((Query *)named->ctequery, column, level);
    }
    elog(ERROR, "the query %s is missing", table->ctename);
}

static const RangeTblEntry *table_of(const Var *variable, Level *level) {
    return rt_fetch(variable->varno, above(level, variable->varlevelsup)->query->rtable);
}

static Origin origin_of(const Var *variable, Level *level) {
    const RangeTblEntry *table = table_of(variable, level);
    AttrNumber column = variable->varattno;
    level = above(level, variable->varlevelsup);
    switch (table->rtekind) {
    case RTE_RELATION:
        /* How many rows fit on a page tells their lengths. */
        if (column == SelfItemPointerAttributeNumber)
            refuse("read ctid beside", (Origin){table->relid, opr_first_unseen(table->relid)});
        if (column == 0) return (Origin){table->relid, opr_first_unseen(table->relid)};
        return opr_column_is_unseen(table->relid, column) ? (Origin){table->relid, column} : seen;
    case RTE_SUBQUERY: return output_of(table->subquery, column, level);
    case RTE_CTE: return output_of_named(table, column, level);
    case RTE_JOIN:
        /* Only a whole row, or a column of USING, refers to the join itself. */
        forbid(column ? list_nth(table->joinaliasvars, column - 1) : table->joinaliasvars, level);
        return seen;
    default: return seen;
    }
}

/* Refuses any unseen value in the tree. It is a tree walker, and so returns false. */
static bool forbid(Node *node, Level *level) {
    if (!node) return false;
    if (IsA(node, Var)) {
        Origin origin = origin_of((Var *)node, level);
        if (((Var *)node)->varattno == 0) refuse("use a whole row that has", origin);
        refuse_use(origin);
        return false;
    }
    if (IsA(node, Query)) {
        refuse_use(output_of((Query *)node, 0, level));
        return false;
    }
    if (IsA(node, SubLink) && ((SubLink *)node)->subLinkType == EXISTS_SUBLINK) {
        output_of((Query *)((SubLink *)node)->subselect, 0, level);
        return false;
    }
    return expression_tree_walker(node, forbid, level);
}

static FuncExpr *call_of(const char *name, const Oid declared[2], List *arguments, Oid result) {
    Oid function =
        LookupFuncName(list_make2(makeString("opreplay"), makeString(pstrdup(name))), 2, declared, false);
    return makeFuncExpr(function, result, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

bool opr_can_be_veiled(Oid type) {
    Oid base = getBaseType(type);
    return opr_holds_ciphertext(base) && get_typtype(base) == TYPTYPE_BASE && !type_is_array(base);
}

/* An array or a row would show how many values it has, so it becomes NULL. */
static Expr *veiled(Var *variable, Origin origin) {
    Oid type = variable->vartype;
    if (!opr_can_be_veiled(type))
        return (Expr *)makeNullConst(type, variable->vartypmod, variable->varcollid);
    Datum label = CStringGetTextDatum(opr_column_label(origin.table, origin.column));
    List *arguments = list_make2(variable, makeConst(BYTEAOID, -1, InvalidOid, -1, label, false, false));
    FuncExpr *call = call_of("veil", (Oid[]){ANYELEMENTOID, BYTEAOID}, arguments, type);
    return (Expr *)makeRelabelType((Expr *)call, type, variable->vartypmod, InvalidOid, COERCE_IMPLICIT_CAST);
}

static Origin pass(Expr **place, Level *level);

static Origin pass_all(List *expressions, Level *level) {
    Origin found = seen;
    for (int i = 0; i < list_length(expressions); i++) {
        Origin origin = pass((Expr **)&lfirst(list_nth_cell(expressions, i)), level);
        if (!found.column) found = origin;
    }
    return found;
}

/* For an expression whose value is only passed on. Veils what is unseen in it, and returns its origin. */
static Origin pass(Expr **place, Level *level) {
    Node *node = (Node *)*place;
    check_stack_depth();
    if (IsA(node, TargetEntry) && ((TargetEntry *)node)->ressortgroupref == 0)
        return pass(&((TargetEntry *)node)->expr, level);
    /* The planner may hash what comes from an outer query, to remember the results for it. */
    if (IsA(node, Var) && ((Var *)node)->varattno > 0 && ((Var *)node)->varlevelsup == 0) {
        Origin origin = origin_of((Var *)node, level);
        if (origin.column && table_of((Var *)node, level)->rtekind == RTE_RELATION)
            *place = veiled((Var *)node, origin);
        return origin;
    }
    if (IsA(node, RowExpr)) return pass_all(((RowExpr *)node)->args, level);
    if (IsA(node, ArrayExpr)) return pass_all(((ArrayExpr *)node)->elements, level);
    if (IsA(node, SubLink)) {
        const SubLink *link = (SubLink *)node;
        if (link->subLinkType == EXPR_SUBLINK || link->subLinkType == ARRAY_SUBLINK)
            return output_of((Query *)link->subselect, 0, level);
    }
    if (IsA(node, Aggref)) {
        const Aggref *call = (Aggref *)node;
        if (call->aggfnoid == F_ARRAY_AGG_ANYNONARRAY) {
            forbid((Node *)call->aggfilter, level);
            return pass_all(call->args, level);
        }
    }
    forbid(node, level);
    return seen;
}

/* UNION ALL passes values on, unless it must cast them. The other set operations compare them. */
static Origin pass_union(Node *part, AttrNumber column, Oid type, Level *level) {
    if (IsA(part, RangeTblRef)) {
        Query *arm = rt_fetch(((RangeTblRef *)part)->rtindex, level->query->rtable)->subquery;
        Origin origin = output_of(arm, column, level);
        if (exprType((Node *)get_tle_by_resno(arm->targetList, column)->expr) != type) refuse_use(origin);
        return origin;
    }
    const SetOperationStmt *operation = castNode(SetOperationStmt, part);
    Origin left = pass_union(operation->larg, column, type, level);
    Origin right = pass_union(operation->rarg, column, type, level);
    Origin origin = left.column ? left : right;
    if (operation->op != SETOP_UNION || !operation->all) refuse_use(origin);
    return origin;
}

/* Leaves rows out of pg_class, in the way of a row security policy. */
static void filter_relations(RangeTblEntry *table, int place) {
    List *arguments = list_make2(makeVar(place, Anum_pg_class_oid, OIDOID, -1, InvalidOid, 0),
                                 makeVar(place, Anum_pg_class_relkind, CHAROID, -1, InvalidOid, 0));
    FuncExpr *condition = call_of("is listed", (Oid[]){OIDOID, CHAROID}, arguments, BOOLOID);
    table->securityQuals = lappend(table->securityQuals, condition);
}

static void check_table(int place, Level *level) {
    RangeTblEntry *table = rt_fetch(place, level->query->rtable);
    if (table->rtekind == RTE_SUBQUERY) output_of(table->subquery, 0, level);
    if (table->rtekind != RTE_RELATION) return;
    if (table->relid == StatisticRelationId || table->relid == StatisticExtDataRelationId)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("only the owner may read the statistics of columns through the proxy"));
    if (table->relid == RelationRelationId) filter_relations(table, place);
    if (table->tablesample)
        refuse("sample the pages that hold", (Origin){table->relid, opr_first_unseen(table->relid)});
}

/* Everything but the query's outputs and the subqueries that it reads from. */
static void check_clauses(Level *level) {
    Query rest = *level->query;
    *(rest.commandType == CMD_SELECT ? &rest.targetList : &rest.returningList) = NIL;
    OnConflictExpr conflict;
    if (rest.onConflict) {
        conflict = *rest.onConflict;
        conflict.exclRelTlist = NIL; /* It lists every column, used or not. */
        rest.onConflict = &conflict;
    }
    query_tree_walker(&rest, forbid, level, QTW_IGNORE_RC_SUBQUERIES | QTW_IGNORE_JOINALIASES);
}

/* Returns the origin of each output. */
static Origin *guard(Query *query, Level *outer) {
    check_stack_depth();
    Level level = {query, outer, NIL, NIL};
    for (int i = 0; i < list_length(query->cteList); i++) {
        const CommonTableExpr *named = list_nth(query->cteList, i);
        Origin origin = output_of((Query *)named->ctequery, 0, &level);
        if (named->cterecursive) refuse("recur on", origin);
    }
    for (int place = 1; place <= list_length(query->rtable); place++) check_table(place, &level);
    if (query->resultRelation > 0) opr_check_write(query);
    check_clauses(&level);
    List *outputs = outputs_of(query);
    Origin *origins = palloc(list_length(outputs) * sizeof *origins);
    for (int i = 0; i < list_length(outputs); i++) {
        TargetEntry *output = list_nth(outputs, i);
        if (query->setOperations && !output->resjunk) {
            origins[i] =
                pass_union(query->setOperations, output->resno, exprType((Node *)output->expr), &level);
            if (output->ressortgroupref) refuse_use(origins[i]);
        } else {
            origins[i] = pass((Expr **)&output, &level);
        }
    }
    return origins;
}

void opr_guard_query(Query *query, bool is_for_client) {
    const Origin *outputs = guard(query, NULL);
    if (!is_for_client) refuse("give a function or a table the values of", origin_in(query, outputs, 0));
}
