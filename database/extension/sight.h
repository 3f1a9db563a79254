/* What a connection with a scope (server/scope.hpp) may do with the encrypted columns that are outside it,
   which are *unseen*. The enclave refuses every call on their values. But much can be learnt with no call,
   such as which values are NULL, how long they are, or their order in an index. These files refuse that. */
#ifndef OPR_SIGHT_H
#define OPR_SIGHT_H

#include "extension/versions.h"

#include "nodes/parsenodes.h"
#include "utils/rel.h"

/* sight_tables.c */
/* As `column_label` in opreplay_runtime/labels.py spells it. A partition's column has that of its table. */
char *opr_column_label(Oid table, AttrNumber column);
bool opr_column_is_unseen(Oid table, AttrNumber column);
/* The first unseen column, or InvalidAttrNumber. */
AttrNumber opr_first_unseen(Oid table);
/* `deed` goes before the column's name, as in "write". */
pg_attribute_noreturn() void opr_refuse_unseen(const char *deed, Oid table, AttrNumber column);
/* The unseen column that an index reads, or InvalidAttrNumber. */
AttrNumber opr_unseen_in_index(Oid table, Oid index);
void opr_refuse_unseen_partitioning(Relation table);
/* Refuses a table that would itself look at an unseen column when a row is written. */
void opr_require_writable(Oid table);
/* Also refuses an assignment to an unseen column. */
void opr_check_write(const Query *query);

/* sight_queries.c */
/* Whether it is an encrypted type or a domain over one, and so no array, row or range. */
bool opr_can_be_veiled(Oid type);
/* Refuses the query, or veils the unseen values that it gives to the client. */
void opr_guard_query(Query *query, bool is_for_client);

/* sight.c */
void opr_init_sight(void);

#endif
