/* See reachable.c. */
#ifndef OPR_REACHABLE_H
#define OPR_REACHABLE_H

/* Takes out of opr_heap the call's blocks that static variables lead to. */
void opr_forget_reachable(void);

#endif
