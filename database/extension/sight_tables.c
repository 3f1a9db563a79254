/* Which columns are unseen, which parts of a table's definition read one, and so what may be written. */
#include "extension/sight.h"

#include "extension/containers.h"
#include "extension/live.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(opr_relation_is_listed);

static void append_name(StringInfo line, const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < ' ' || strchr("\x7f:+=%.", *at))
            appendStringInfo(line, "%%%02X", *at);
        else
            appendStringInfoChar(line, (char)*at);
    }
}

static Oid whole_of(Oid table) {
    return get_rel_relispartition(table) ? llast_oid(get_partition_ancestors(table)) : table;
}

char *opr_column_label(Oid table, AttrNumber column) {
    StringInfoData label;
    initStringInfo(&label);
    append_name(&label, get_rel_name(whole_of(table)));
    appendStringInfoChar(&label, '.');
    append_name(&label, get_attname(table, column, false));
    return label.data;
}

bool opr_column_is_unseen(Oid table, AttrNumber column) {
    if (column <= 0 || !opr_holds_ciphertext(get_atttype(table, column))) return false;
    StringInfoData line;
    initStringInfo(&line);
    appendStringInfoChar(&line, '\n');
    append_name(&line, get_namespace_name(get_rel_namespace(whole_of(table))));
    appendStringInfo(&line, ".%s\n", opr_column_label(table, column));
    return !strstr(opr_scope(), line.data);
}

AttrNumber opr_first_unseen(Oid table) {
    Relation opened = relation_open(table, AccessShareLock);
    AttrNumber count = (AttrNumber)RelationGetNumberOfAttributes(opened);
    relation_close(opened, AccessShareLock);
    for (AttrNumber column = 1; column <= count; column++)
        if (opr_column_is_unseen(table, column)) return column;
    return InvalidAttrNumber;
}

void opr_refuse_unseen(const char *deed, Oid table, AttrNumber column) {
    ereport(
        ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
        errmsg("this role may not %s %s.%s", deed, get_rel_name(table), get_attname(table, column, false)),
        errhint("Without `opreplay db grant`, a role can only select the column as it is, and sees it "
                "masked."));
}

/* The expression is one of the table's own, such as a constraint. */
static AttrNumber unseen_in(Oid table, Node *expression) {
    Bitmapset *read = NULL;
    pull_varattnos(expression, 1, &read);
    for (int member = -1; (member = bms_next_member(read, member)) >= 0;) {
        AttrNumber column = (AttrNumber)(member + FirstLowInvalidHeapAttributeNumber);
        if (column == 0) column = opr_first_unseen(table); /* It is the whole row. */
        if (opr_column_is_unseen(table, column)) return column;
    }
    return InvalidAttrNumber;
}

AttrNumber opr_unseen_in_index(Oid table, Oid index) {
    Relation opened = index_open(index, AccessShareLock);
    List *expressions = list_make2(RelationGetIndexExpressions(opened), RelationGetIndexPredicate(opened));
    AttrNumber found = unseen_in(table, (Node *)expressions);
    for (int i = 0; !found && i < opened->rd_index->indnatts; i++)
        if (opr_column_is_unseen(table, opened->rd_index->indkey.values[i]))
            found = opened->rd_index->indkey.values[i];
    index_close(opened, AccessShareLock);
    return found;
}

/* Takes the oid and the relkind of a row of pg_class. That of a partial index has a count of the rows that
   meet its condition. */
Datum opr_relation_is_listed(PG_FUNCTION_ARGS) {
    if (PG_GETARG_CHAR(1) != RELKIND_INDEX) PG_RETURN_BOOL(true);
    HeapTuple row = SearchSysCache1(INDEXRELID, PG_GETARG_DATUM(0));
    if (!HeapTupleIsValid(row)) PG_RETURN_BOOL(false);
    bool is_whole = false;
    Datum stored = SysCacheGetAttr(INDEXRELID, row, Anum_pg_index_indpred, &is_whole);
    Node *condition = is_whole ? NULL : stringToNode(TextDatumGetCString(stored));
    Oid table = ((Form_pg_index)GETSTRUCT(row))->indrelid;
    ReleaseSysCache(row);
    PG_RETURN_BOOL(!unseen_in(table, condition));
}

/* A row's partition shows in tableoid and in the order of a scan. */
void opr_refuse_unseen_partitioning(Relation table) {
    AttrNumber column = unseen_in(RelationGetRelid(table), (Node *)RelationGetPartitionQual(table));
    if (column) opr_refuse_unseen("use a table that is partitioned by", RelationGetRelid(table), column);
}

static AttrNumber unseen_in_constraints(Relation table) {
    Oid id = RelationGetRelid(table);
    const TupleConstr *constraints = RelationGetDescr(table)->constr;
    List *expressions = NIL;
    for (int i = 0; constraints && i < constraints->num_check; i++)
        expressions = lappend(expressions, stringToNode(constraints->check[i].ccbin));
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (TupleDescAttr(RelationGetDescr(table), i)->attgenerated)
            expressions = lappend(expressions, build_column_default(table, i + 1));
    const List *keys = copyObjectImpl(RelationGetFKeyList(table));
    for (int i = 0; i < list_length(keys); i++) {
        const ForeignKeyCacheInfo *key = list_nth(keys, i);
        for (int part = 0; part < key->nkeys; part++)
            if (opr_column_is_unseen(id, key->conkey[part])) return key->conkey[part];
    }
    return unseen_in(id, (Node *)expressions);
}

static bool has_users_trigger(Relation table) {
    for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
        if (!table->trigdesc->triggers[i].tgisinternal) return true;
    return false;
}

/* Otherwise a write would succeed where the unseen value is NULL, and be refused by the enclave elsewhere. */
static void require_writable(Relation table) {
    Oid id = RelationGetRelid(table);
    AttrNumber column = opr_first_unseen(id);
    if (!column) return;
    if (has_users_trigger(table)) opr_refuse_unseen("write rows for which a trigger would get", id, column);
    opr_refuse_unseen_partitioning(table);
    if ((column = unseen_in_constraints(table)))
        opr_refuse_unseen("write rows for which a constraint or a generated column would read", id, column);
    const List *indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); i++)
        if ((column = opr_unseen_in_index(id, list_nth_oid(indexes, i))))
            opr_refuse_unseen("write rows for which an index would read", id, column);
}

void opr_require_writable(Oid table) {
    const List *family = find_all_inheritors(table, AccessShareLock, NULL);
    for (int i = 0; i < list_length(family); i++) {
        Relation member = relation_open(list_nth_oid(family, i), NoLock);
        require_writable(member);
        relation_close(member, NoLock);
    }
}

/* The rewriter has added the defaults of the columns that an INSERT leaves out. */
static void check_assignments(const List *assignments, CmdType command, const Query *query) {
    Oid table = rt_fetch(query->resultRelation, query->rtable)->relid;
    Relation opened = relation_open(table, NoLock);
    for (int i = 0; i < list_length(assignments); i++) {
        const TargetEntry *entry = list_nth(assignments, i);
        if (entry->resjunk || !opr_column_is_unseen(table, entry->resno)) continue;
        if (command != CMD_INSERT || !equal(entry->expr, build_column_default(opened, entry->resno)))
            opr_refuse_unseen("write", table, entry->resno);
    }
    relation_close(opened, NoLock);
}

void opr_check_write(const Query *query) {
    check_assignments(query->targetList, query->commandType, query);
    if (query->onConflict) check_assignments(query->onConflict->onConflictSet, CMD_UPDATE, query);
    for (int i = 0; i < list_length(query->mergeActionList); i++) {
        const MergeAction *action = list_nth(query->mergeActionList, i);
        check_assignments(action->targetList, action->commandType, query);
    }
    opr_require_writable(rt_fetch(query->resultRelation, query->rtable)->relid);
}
