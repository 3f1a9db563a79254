#ifndef OPR_REPLAY_H
#define OPR_REPLAY_H

/* Defines replay's settings. In a clone, it also makes the replay index the source of all answers. */
void opr_init_replay(void);

#endif
