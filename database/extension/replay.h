#ifndef OPR_REPLAY_H
#define OPR_REPLAY_H

#include "extension/source.h"

/* Defines replay's settings. In a clone, it also makes the replay index the source of all answers. */
void opr_init_replay(void);

/* The last ciphertext that was recorded for this reading of a clock, or an empty one. */
OprValue opr_replay_clock(uint32 reading);

#endif
