/* Comparisons that recorded ones settle: b > a and a >= b from a < b, all six from a B-tree's three-way
   comparison, a = b from a <= b and a >= b, NOT LIKE from LIKE. Whoever reads the log knows these already. */
#ifndef OPR_IMPLIED_H
#define OPR_IMPLIED_H

#include "extension/recorded.h"

/* Zero if the operator is none of SQL's comparisons. */
uint32 opr_comparison_number(const char *name);

/* Returns the last of the recorded calls that settle the answer, or NULL. The key gives the arguments. */
const opr_indexed_call *opr_implied(uint32 comparison, const opr_call_key *key, int8 *answer);

#endif
