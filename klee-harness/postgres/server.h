/* This folder stands in for the PostgreSQL server, as far as an extension's functions over single values
   need one. `build --sql` compiles it against the server's own headers, and instruments it like the
   extension. The database is UTF-8 with the C collation, and its time zone is UTC.

   Every `if` and loop test here is a decision on the call's path. So the code branches on errors, on lengths
   and on whether a text is ASCII, and otherwise chooses by masks (see operators/branchless.h). */
#ifndef OP_PG_SERVER_H
#define OP_PG_SERVER_H

#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "operators/utf8.h"
#include "wrappers.h"

/* Ends the call with this error. */
__attribute__((noreturn)) void op_pg_fail(const char *sqlstate);
/* Ends the call with this status, unless it is OP_OK. */
void op_pg_require(op_status status);

/* A text or bytea with a copy of these bytes. */
text *op_pg_varlena(const void *bytes, size_t size);

/* True until the call is given a text that is not ASCII. */
extern bool op_pg_has_ascii_arguments;
/* Ends the call as the server does when it is sent a NUL, or bytes that are not UTF-8. */
void op_pg_check_encoding(op_text value);
/* Whether each byte may be taken for a character, which keeps positions and counts out of the constraints.
   Once an argument is not ASCII the answer is always no, so that the path does not show which bytes are. */
bool op_pg_is_plain(const char *bytes, size_t size);
/* The character that starts here. */
uint32_t op_pg_code_point(const char *at);

#endif
