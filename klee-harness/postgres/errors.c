/* ereport and elog. An error ends the call with its SQLSTATE. A message may quote a secret, so none is ever
   formatted, and its arguments are not even evaluated where that can be avoided:

       ereport(ERROR, errcode(ERRCODE_DIVISION_BY_ZERO), errmsg("%s", show(x)));

   expands to `if (errstart(ERROR)) errcode(...), errmsg(...), errfinish()`, and errcode does not return. */
#include "server.h"

enum { SQLSTATE_LENGTH = 5, BITS_PER_CHARACTER = 6 };

void op_pg_require(op_status status) {
    if (status == OP_OK) return;
    op_pg_end();
    op_raise(status);
}

void op_pg_fail(const char *sqlstate) {
    op_pg_end();
    op_raise(op_status_of_sqlstate(sqlstate));
}

/* A notice or a warning is not reported at all, so the function just goes on. */
bool errstart(int level, const char *domain) {
    if (level >= PANIC) abort();
    return level >= ERROR;
}

bool errstart_cold(int level, const char *domain) { return errstart(level, domain); }

int errcode(int code) {
    char sqlstate[SQLSTATE_LENGTH + 1] = "";
    for (int i = 0; i < SQLSTATE_LENGTH; i++) sqlstate[i] = PGUNSIXBIT(code >> (BITS_PER_CHARACTER * i));
    op_pg_fail(sqlstate);
}

/* Only an error that has no code of its own comes this far. */
void errfinish(const char *file, int line, const char *function) { op_pg_fail("XX000"); }

#if PG_VERSION_NUM >= 160000
/* No caller here asks for errors to be returned, so each of them is raised. */
bool errsave_start(struct Node *context, const char *domain) { return true; }

void errsave_finish(struct Node *context, const char *file, int line, const char *function) {
    errfinish(file, line, function);
}
#endif

int errmsg(const char *format, ...) { return 0; }
int errmsg_internal(const char *format, ...) { return 0; }
int errmsg_plural(const char *one, const char *many, unsigned long count, ...) { return 0; }
int errdetail(const char *format, ...) { return 0; }
int errdetail_internal(const char *format, ...) { return 0; }
int errdetail_plural(const char *one, const char *many, unsigned long count, ...) { return 0; }
int errhint(const char *format, ...) { return 0; }
int errcontext_msg(const char *format, ...) { return 0; }
int set_errcontext_domain(const char *domain) { return 0; }
int errposition(int position) { return 0; }

void float_overflow_error(void) { op_pg_fail("22003"); }
void float_underflow_error(void) { op_pg_fail("22003"); }
void float_zero_divide_error(void) { op_pg_fail("22012"); }
