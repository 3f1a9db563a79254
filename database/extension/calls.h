/* What the SQL functions share. */
#ifndef OPR_CALLS_H
#define OPR_CALLS_H

#include "extension/source.h"

#include "fmgr.h"

/* A few C functions serve every SQL function, and learn from its name which operators it stands for.
   The name's words, which spaces separate, become this many operators; a missing one has an empty name. */
#define OPR_WORDS 3
OprOperator *opr_named_operators(FunctionCallInfo fcinfo);

/* Reports the error that PostgreSQL would, unless the operator gave a result. */
void opr_require_result(const OprOperator *op, const OprAnswer *answer);

static inline OprValue opr_value(const struct varlena *detoasted) {
    return (OprValue){VARDATA_ANY(detoasted), VARSIZE_ANY_EXHDR(detoasted)};
}

/* The SQL functions of the operators whose result is encrypted, and of those whose result is a bool. */
Datum opr_call(PG_FUNCTION_ARGS);
Datum opr_test(PG_FUNCTION_ARGS);

/* A copy, in the current memory context. */
bytea *opr_varlena(OprValue value);

#endif
