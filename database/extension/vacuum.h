/* VACUUM and ANALYZE, which autovacuum runs without the key. */
#ifndef OPR_VACUUM_H
#define OPR_VACUUM_H

#include "extension/versions.h"

#include "fmgr.h"

/* True, with an answer, if this comparison only steers VACUUM's search for the parent of a B-tree page. */
bool opr_steers_page_deletion(FunctionCallInfo fcinfo, int32 *order);

#endif
