/* ereport and elog. An error ends the call with its SQLSTATE. A message may quote a secret, so none is ever
   formatted, and its arguments are not even evaluated where that can be avoided:

       ereport(ERROR, errcode(ERRCODE_DIVISION_BY_ZERO), errmsg("%s", show(x)));

   expands to `if (errstart(ERROR)) errcode(...), errmsg(...), errfinish()`, and errcode does not return.
   A message that is reached has its strings checked. instrumenter/reports.cpp sees to it that one with plain
   arguments is. */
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

#ifdef OPR_SANITIZED
/* AddressSanitizer checks what this reads. */
static void op_pg_check_message(const char *format, va_list values) { vsnprintf(NULL, 0, format, values); }
#else
/* This is in models/messages.c. */
void op_pg_check_message(const char *format, va_list values);
#endif

#define CHECK_MESSAGE(format, last_named)                                                                    \
    va_list values;                                                                                          \
    va_start(values, last_named);                                                                            \
    op_pg_check_message(format, values);                                                                     \
    va_end(values);                                                                                          \
    return 0

int errmsg(const char *format, ...) { CHECK_MESSAGE(format, format); }
int errmsg_internal(const char *format, ...) { CHECK_MESSAGE(format, format); }
int errdetail(const char *format, ...) { CHECK_MESSAGE(format, format); }
int errdetail_internal(const char *format, ...) { CHECK_MESSAGE(format, format); }
int errhint(const char *format, ...) { CHECK_MESSAGE(format, format); }
int errcontext_msg(const char *format, ...) { CHECK_MESSAGE(format, format); }

/* Choosing a form would show whether the count is 1. Both take the same arguments. */
int errmsg_plural(const char *one, const char *many, unsigned long count, ...) { CHECK_MESSAGE(many, count); }
int errdetail_plural(const char *one, const char *many, unsigned long count, ...) {
    CHECK_MESSAGE(many, count);
}

int set_errcontext_domain(const char *domain) { return 0; }
int errposition(int position) { return 0; }

void float_overflow_error(void) { op_pg_fail("22003"); }
void float_underflow_error(void) { op_pg_fail("22003"); }
void float_zero_divide_error(void) { op_pg_fail("22012"); }
