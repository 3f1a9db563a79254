#ifndef OPR_SCANS_H
#define OPR_SCANS_H

/* From now on, finds the calls in each plan that can be made ahead (lookahead.h). */
void opr_watch_scans(void);

#endif
