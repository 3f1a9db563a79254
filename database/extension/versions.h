/* postgres.h, and all that differs between PostgreSQL 15 and 18. Include this in its place. */
#ifndef OPR_VERSIONS_H
#define OPR_VERSIONS_H

#include "postgres.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
/* What JSON_OBJECT, JSON_ARRAY and their kin are given, if the node is one of them. */
#define OPR_JSON_MEMBERS(node) (IsA(node, JsonConstructorExpr) ? ((JsonConstructorExpr *)(node))->args : NIL)
#else
#define OPR_JSON_MEMBERS(node) NIL
#endif

#if PG_VERSION_NUM >= 180000

#define pg_attribute_noreturn() pg_noreturn

/* What ExecutorRun and its hook take after the number of rows. */
#define OPR_MORE_RUN_PARAMETERS
#define OPR_MORE_RUN_ARGUMENTS

/* Whether a step of an expression calls a strict function. */
#define OPR_IS_STRICT_CALL(step)                                                                             \
    ((step) == EEOP_FUNCEXPR_STRICT || (step) == EEOP_FUNCEXPR_STRICT_FUSAGE ||                              \
     (step) == EEOP_FUNCEXPR_STRICT_1 || (step) == EEOP_FUNCEXPR_STRICT_2)

#else

#define OPR_MORE_RUN_PARAMETERS , bool once
#define OPR_MORE_RUN_ARGUMENTS , once
#define OPR_IS_STRICT_CALL(step) ((step) == EEOP_FUNCEXPR_STRICT || (step) == EEOP_FUNCEXPR_STRICT_FUSAGE)

#endif

#endif
