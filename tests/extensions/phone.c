/* A type for telephone numbers, with the mistakes that extensions make. */
#include "postgres.h"

#include <ctype.h>

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

PG_MODULE_MAGIC;

#define FUNCTION(name)                                                                                       \
    PG_FUNCTION_INFO_V1(name);                                                                               \
    Datum name(PG_FUNCTION_ARGS)
#define GET_DIGITS(n) text_to_cstring(PG_GETARG_TEXT_PP(n))

/* A phone is stored as its digits alone. */
FUNCTION(phone_in) {
    const char *spelled = PG_GETARG_CSTRING(0);
    char *digits = palloc0(strlen(spelled) + 1), *end = digits;
    for (const char *at = spelled; *at; at++) {
        if (isdigit((unsigned char)*at))
            *end++ = *at;
        else if (*at != '-')
            ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION), errmsg("bad phone: %s", spelled));
    }
    elog(NOTICE, "read %s", spelled);
    PG_RETURN_TEXT_P(cstring_to_text(digits));
}

FUNCTION(phone_out) {
    const char *digits = GET_DIGITS(0);
    PG_RETURN_CSTRING(strlen(digits) > 3 ? psprintf("%.3s-%s", digits, digits + 3) : digits);
}

FUNCTION(phone_length) { PG_RETURN_INT32(VARSIZE_ANY_EXHDR(PG_GETARG_TEXT_PP(0))); }

FUNCTION(phone_area) {
    const char *digits = GET_DIGITS(0);
    int count = PG_NARGS() > 1 && !PG_ARGISNULL(1) ? PG_GETARG_INT32(1) : 3;
    if (count < 0) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("bad count: %d", count));
    if (count > strlen(digits)) PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text_with_len(digits, count));
}

FUNCTION(phone_dial) {
    const char *digits = GET_DIGITS(0);
    bool is_abroad = digits[0] == '0';
    char *dialled = palloc(strlen(digits) + 1);
    strcpy(dialled, is_abroad ? "9" : "");
    strcat(dialled, digits); /* overflow */
    PG_RETURN_TEXT_P(cstring_to_text(dialled));
}

FUNCTION(misuse) {
    char *block = palloc0(8);
    switch (PG_GETARG_INT32(0)) {
    case 1: pfree(block); PG_RETURN_INT32(block[0]); /* use after pfree */
    case 2:
        pfree(block);
        pfree(block); /* pfree twice */
        break;
    case 3: free(block); break;         /* free of palloc */
    case 4: pfree(malloc(1)); break;    /* pfree of malloc */
    case 5: pfree(NULL); break;         /* pfree of null */
    case 6: block = malloc(1); break;   /* leak */
    case 7: PG_RETURN_INT32(block[-1]); /* before the block */
    case 8: elog(ERROR, "with a block still there");
    case 9: pfree(block); elog(ERROR, "%d %s", 1, block); /* freed in a message */
    case 10:
        memset(block, 'x', 8);
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("no"), errhint("%s", block)); /* no NUL */
    case 11:
        memset(block, 'x', 8);
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("%.8s %.*s", block, 8, block));
    case 12: elog(ERROR, "%.9s", (char *)memset(block, 'x', 8)); /* too long a precision */
    case 13: elog(ERROR, "%s", (char *)palloc(8));               /* never written */
    }
    PG_RETURN_INT32(0);
}

/* As a scanner that flex wrote does, this keeps blocks for the next call. */
FUNCTION(keep) {
    static char **stack, **cache;
    if (stack == NULL) stack = calloc(1, sizeof *stack);
    if (cache == NULL) cache = MemoryContextAllocZero(TopMemoryContext, sizeof *cache);
    if (*stack == NULL) *stack = malloc(8); /* lost with its stack */
    if (*cache == NULL) *cache = malloc(8);
    if (PG_GETARG_INT32(0) == 1) elog(ERROR, "with the blocks still kept");
    if (PG_GETARG_INT32(0) == 2) *stack = NULL;
    PG_RETURN_INT32(0);
}

FUNCTION(type_length) { PG_RETURN_INT32(get_typlen(PG_GETARG_OID(0))); }

FUNCTION(careful) {
    PG_TRY();
    { phone_area(fcinfo); }
    PG_CATCH();
    { PG_RE_THROW(); }
    PG_END_TRY();
    PG_RETURN_BOOL(true);
}
