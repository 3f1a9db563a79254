/* The faults after which a call goes on: an overlapping copy, and a use of uninitialized memory.

   A check for one of them is no decision of its own. It only updates a number, which joins the status when
   that is pinned. So a path still tells an engine whether and where such a fault happened, and yet the checks
   take nothing of the step budget, and a call without such a fault has the path that it would have unchecked.
 */
#ifndef OPR_NOTICED_H
#define OPR_NOTICED_H

#include "objects.h"

void opr_forget_noticed(void);
/* Notes the fault if it `happened`. The first one counts. */
void opr_notice(uint32_t site, uint32_t fault, bool happened);
/* Makes the status part of the path, and with it whatever was noticed. */
op_status opr_pin_status(uint32_t site, op_status status);

/* Notices an overlapping copy if the two ranges share a byte. */
void opr_check_apart(uint32_t site, const opr_object *to_object, const opr_object *from_object,
                     const void *to, uint64_t to_size, const void *from, uint64_t from_size);

#endif
