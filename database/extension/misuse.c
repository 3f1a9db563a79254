/* PostgreSQL can turn any value into text by its output function, and compare any two rows by their bytes:

       INSERT INTO notes SELECT name FROM staff     stores hex, if the column is text
       concat(name, '!'), to_json(staff)            give hex
       staff *= staff                               tells two encryptions of one value apart

   No type can opt out of these, so they are searched for in the analyzed tree. */
#include "extension/misuse.h"

#include "extension/containers.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(opr_tree_misuse);
PG_FUNCTION_INFO_V1(opr_tree_reads_ciphertext);

bool opr_guards_are_on = true;

typedef struct {
    List *queries; /* Those around the present node, the innermost first. */
    bool only_shown;
    const char *found; /* As in "concat()". */
    bool gives_hex;    /* Otherwise, what was found compares bytes. */
} Search;

static bool is_encrypted(Node *expression, List *queries);

/* The column 0 is the whole row. */
static bool output_is_encrypted(Query *query, AttrNumber column, List *outer) {
    List *queries = lcons(query, list_copy(outer));
    List *outputs = query->commandType == CMD_SELECT ? query->targetList : query->returningList;
    for (int i = 0; i < list_length(outputs); i++) {
        const TargetEntry *output = list_nth(outputs, i);
        bool is_meant = column ? output->resno == column : !output->resjunk;
        if (is_meant && is_encrypted((Node *)output->expr, queries)) return true;
    }
    return false;
}

static bool named_query_is_encrypted(const RangeTblEntry *table, AttrNumber column, List *queries) {
    if (table->self_reference) {
        /* Following it would never end. */
        for (int i = 0; i < list_length(table->coltypes); i++)
            if ((!column || column == i + 1) && opr_holds_ciphertext(list_nth_oid(table->coltypes, i)))
                return true;
        return false;
    }
    queries = list_copy_tail(queries, (int)table->ctelevelsup);
    const List *named = queries ? ((Query *)linitial(queries))->cteList : NIL;
    for (int i = 0; i < list_length(named); i++) {
        const CommonTableExpr *each = list_nth(named, i);
        if (strcmp(each->ctename, table->ctename) == 0)
            return output_is_encrypted((Query *)each->ctequery, column, queries);
    }
    return false;
}

/* For a variable that is an anonymous record: looks at where it comes from. */
static bool source_is_encrypted(const Var *variable, List *queries) {
    queries = list_copy_tail(queries, (int)variable->varlevelsup);
    if (!queries) return false;
    const RangeTblEntry *table = rt_fetch(variable->varno, ((Query *)linitial(queries))->rtable);
    AttrNumber column = variable->varattno;
    switch (table->rtekind) {
    case RTE_SUBQUERY: return output_is_encrypted(table->subquery, column, queries);
    case RTE_CTE: return named_query_is_encrypted(table, column, queries);
    case RTE_JOIN:
        return is_encrypted(column ? list_nth(table->joinaliasvars, column - 1) : table->joinaliasvars,
                            queries);
    case RTE_VALUES: return is_encrypted((Node *)table->values_lists, queries);
    case RTE_FUNCTION: return is_encrypted((Node *)table->functions, queries);
    default: return false;
    }
}

static bool any_holds_ciphertext(const List *types) {
    for (int i = 0; i < list_length(types); i++)
        if (opr_holds_ciphertext(list_nth_oid(types, i))) return true;
    return false;
}

static bool returns_encrypted_columns(Node *call) {
    TupleDesc row = get_expr_result_tupdesc(call, true);
    for (int i = 0; row && i < row->natts; i++)
        if (opr_holds_ciphertext(TupleDescAttr(row, i)->atttypid)) return true;
    return false;
}

/* What follows them in `args` is only sorted by. */
static List *arguments_of(const Aggref *call) {
    return list_truncate(list_copy(call->args), list_length(call->aggargtypes));
}

/* Whether the expression's value, or that of any in a list, holds ciphertext. */
static bool is_encrypted(Node *expression, List *queries) {
    if (!expression) return false;
    check_stack_depth();
    switch (nodeTag(expression)) {
    case T_Query: return output_is_encrypted((Query *)expression, 0, queries);
    case T_RangeTblFunction:
        return any_holds_ciphertext(((RangeTblFunction *)expression)->funccoltypes) ||
               is_encrypted(((RangeTblFunction *)expression)->funcexpr, queries);
    case T_List:
    case T_TargetEntry:
    case T_CaseWhen: return expression_tree_walker(expression, is_encrypted, queries);
    default: break;
    }
    Oid type = exprType(expression);
    if (type != RECORDOID && type != RECORDARRAYOID) return opr_holds_ciphertext(type);
    if (IsA(expression, Var)) return source_is_encrypted((Var *)expression, queries);
    if (IsA(expression, Aggref)) return is_encrypted((Node *)arguments_of((Aggref *)expression), queries);
    if (IsA(expression, FuncExpr) && returns_encrypted_columns(expression)) return true;
    return expression_tree_walker(expression, is_encrypted, queries);
}

static bool is_textual(Oid type) {
    return type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == JSONOID ||
           type == JSONBOID || type == XMLOID || type == CSTRINGOID;
}

/* A user's function is searched when its own body is analyzed. */
static bool prints_its_arguments(Oid function, Oid result) {
    bool only_describes =
        function == F_ARRAY_DIMS || function == F_PG_COLUMN_COMPRESSION || function == F_PG_COLLATION_FOR;
    return is_textual(result) && !only_describes && get_func_namespace(function) == PG_CATALOG_NAMESPACE;
}

static bool compares_bytes(Oid function) {
    return function == F_RECORD_IMAGE_EQ || function == F_RECORD_IMAGE_NE || function == F_RECORD_IMAGE_LT ||
           function == F_RECORD_IMAGE_LE || function == F_RECORD_IMAGE_GT || function == F_RECORD_IMAGE_GE ||
           function == F_BTRECORDIMAGECMP;
}

static bool note(Search *search, const char *what, bool gives_hex) {
    search->found = what;
    search->gives_hex = gives_hex;
    return true;
}

static bool check_cast(Search *search, Node *operand, Oid target, CoercionForm form) {
    bool is_explicit = form == COERCE_EXPLICIT_CAST;
    if ((is_explicit && search->only_shown) || opr_holds_ciphertext(target)) return false;
    if (!is_encrypted(operand, search->queries)) return false;
    return note(search,
                psprintf("%s to %s", is_explicit ? "a cast" : "an assignment", format_type_be(target)), true);
}

/* `operator_` is the one that stands for the function, if any does. */
static bool check_call(Search *search, Oid function, Oid operator_, Oid result, List *arguments) {
    bool prints = prints_its_arguments(function, result);
    /* REFRESH MATERIALIZED VIEW CONCURRENTLY, a restricted operation, finds the changed rows by *=. It
       replaces those that only seem to have changed, which leaves the same contents. */
    bool compares = compares_bytes(function) && !InSecurityRestrictedOperation();
    if (!(prints || compares) || !is_encrypted((Node *)arguments, search->queries)) return false;
    if (OidIsValid(operator_))
        return note(search, psprintf("the operator %s", get_opname(operator_)), prints);
    return note(search, psprintf("%s()", get_func_name(function)), prints);
}

static bool check_operator(Search *search, Oid operator_, Oid result, List *arguments) {
    return check_call(search, get_opcode(operator_), operator_, result, arguments);
}

/* ORDER BY ... USING may name any operator. */
static bool check_order(Search *search, const List *order, List *outputs) {
    for (int i = 0; i < list_length(order); i++) {
        SortGroupClause *key = list_nth(order, i);
        if (check_operator(search, key->sortop, BOOLOID, list_make1(get_sortgroupclause_expr(key, outputs))))
            return true;
    }
    return false;
}

static bool check_orders(Search *search, const Query *query) {
    for (int i = 0; i < list_length(query->windowClause); i++)
        if (check_order(search, ((WindowClause *)list_nth(query->windowClause, i))->orderClause,
                        query->targetList))
            return true;
    return check_order(search, query->sortClause, query->targetList);
}

static bool check_node(Search *search, Node *node) {
    switch (nodeTag(node)) {
    case T_CoerceViaIO: {
        const CoerceViaIO *cast = (CoerceViaIO *)node;
        return check_cast(search, (Node *)cast->arg, cast->resulttype, cast->coerceformat);
    }
    case T_FuncExpr: {
        const FuncExpr *call = (FuncExpr *)node;
        bool is_cast = call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
        if (is_cast && prints_its_arguments(call->funcid, call->funcresulttype))
            return check_cast(search, linitial(call->args), call->funcresulttype, call->funcformat);
        return check_call(search, call->funcid, InvalidOid, call->funcresulttype, call->args);
    }
    case T_OpExpr: {
        const OpExpr *call = (OpExpr *)node;
        return check_operator(search, call->opno, call->opresulttype, call->args);
    }
    case T_ScalarArrayOpExpr: {
        const ScalarArrayOpExpr *call = (ScalarArrayOpExpr *)node;
        return check_operator(search, call->opno, BOOLOID, call->args);
    }
    case T_Aggref: {
        const Aggref *call = (Aggref *)node;
        return check_call(search, call->aggfnoid, InvalidOid, call->aggtype, arguments_of(call)) ||
               check_order(search, call->aggorder, call->args);
    }
    case T_WindowFunc: {
        const WindowFunc *call = (WindowFunc *)node;
        return check_call(search, call->winfnoid, InvalidOid, call->wintype, call->args);
    }
    case T_XmlExpr:
        return expression_tree_walker(node, is_encrypted, search->queries) && note(search, "XML", true);
    default:
        return is_encrypted((Node *)OPR_JSON_MEMBERS(node), search->queries) && note(search, "JSON", true);
    }
}

static bool find(Node *node, Search *search) {
    if (!node) return false;
    if (!IsA(node, Query)) return check_node(search, node) || expression_tree_walker(node, find, search);
    search->queries = lcons(node, search->queries);
    bool found = check_orders(search, (Query *)node) || query_tree_walker((Query *)node, find, search, 0);
    search->queries = list_delete_first(search->queries);
    return found;
}

static char *problem_of(const char *what, bool gives_hex) {
    if (gives_hex) return psprintf("%s would turn an encrypted value into the hex of its ciphertext", what);
    return psprintf("%s compares bytes, and equal encrypted values have different ones", what);
}

void opr_refuse_hex(const char *conversion) {
    if (!opr_guards_are_on) return;
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("%s", problem_of(conversion, true)),
            errhint("The server cannot decrypt; `opreplay db decrypt` converts a column. If hex is what you "
                    "want, SET opreplay.guards = off."));
}

void opr_refuse_misuse(Node *tree, bool only_shown) {
    Search search = {.only_shown = only_shown};
    if (!opr_guards_are_on || !find(tree, &search)) return;
    if (search.gives_hex) opr_refuse_hex(search.found);
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("%s", problem_of(search.found, false)),
            errhint("Use = or IS NOT DISTINCT FROM."));
}

static Node *stored_tree(FunctionCallInfo fcinfo) {
    return stringToNode(text_to_cstring(PG_GETARG_TEXT_PP(0)));
}

/* What is wrong with a pg_node_tree, or NULL. */
Datum opr_tree_misuse(PG_FUNCTION_ARGS) {
    Search search = {0};
    if (!find(stored_tree(fcinfo), &search)) PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text(problem_of(search.found, search.gives_hex)));
}

static bool reads_ciphertext(Node *node, void *unused) {
    if (!node || (IsA(node, NullTest) && IsA(((NullTest *)node)->arg, Var))) return false;
    bool may_give_one = IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr);
    if (may_give_one && opr_holds_ciphertext(exprType(node))) return true;
    return expression_tree_walker(node, reads_ciphertext, unused);
}

/* Whether an index's expression does more with ciphertext than to ask if a column is NULL. */
Datum opr_tree_reads_ciphertext(PG_FUNCTION_ARGS) {
    PG_RETURN_BOOL(reads_ciphertext(stored_tree(fcinfo), NULL));
}
