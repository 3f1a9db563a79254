#ifndef OPR_CLOCKS_H
#define OPR_CLOCKS_H

/* For a clone. */
void opr_stop_clocks(void);

#endif
