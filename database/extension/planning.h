/* The planner compares constants with a column's statistics. If those have changed since the recording, or a
   query is written differently, such a comparison is not in the log, though the query itself may need no new
   call. So the planner gets a guess, its plan is thrown away, and it plans again without those statistics. */
#ifndef OPR_PLANNING_H
#define OPR_PLANNING_H

#include <stdbool.h>

void opr_watch_planning(void);

/* Whether a comparison may be answered with anything, because no plan that rests on the answer will run. */
bool opr_planner_takes_a_guess(void);

/* Whether the statement that is being planned or run, or one that has called it, changes rows. */
bool opr_statement_writes(void);

#endif
