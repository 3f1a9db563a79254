/* A clone's view of its replay index (replay/index.h). */
#ifndef OPR_RECORDED_H
#define OPR_RECORDED_H

#include "extension/source.h"

#include "replay/index.h"

#define OPR_UNRECORDED (UINT32_MAX - 1)

/* The setting opreplay.replay_index. */
extern char *opr_index_folder;

/* All but opr_open_index need it open. */
extern opr_index opr_recorded;
void opr_open_index(void);
bool opr_logs_were_pruned(void);

/* The index's number for the operator, or OPR_UNRECORDED. */
uint32 opr_recorded_operator(const char *name);

/* The representative of the ciphertext, or zero if no recorded call has seen it. */
uint64 opr_recorded_value(OprValue value);

/* The call's offset, or zero. */
static inline uint64 opr_recorded_call(const opr_call_key *key) {
    return opr_found(opr_find_call(&opr_recorded, key));
}

#endif
