#ifndef OPR_LOOKAHEAD_H
#define OPR_LOOKAHEAD_H

#include "extension/source.h"

#include "fmgr.h"
#include "nodes/execnodes.h"

/* A place in a plan where an operator is called for each row of a sequential scan. */
typedef struct OprSite OprSite;

/* With no field, the argument is the same for all rows. */
typedef struct {
    AttrNumber column;
    const OprSite *site;
    FunctionCallInfo encryption; /* If the column is plain, the call that encrypts it. */
} OprOrigin;

/* Becomes the context of `call`, which the executor makes for the rows that pass `gate`, the scan's condition
   before it, or without one for all rows. */
OprSite *opr_add_site(SeqScanState *scan, const OprSite *gate, FunctionCallInfo call,
                      const OprOrigin *origins);

/* The same for a call whose arguments are the same for all rows. It is made once, and not for each. */
void opr_add_steady_site(SeqScanState *scan, FunctionCallInfo call);

/* For a call that has a context. False if it must be made as usual. */
bool opr_answer_ahead(OprOperator *op, FunctionCallInfo fcinfo, OprAnswer *answer);

#endif
