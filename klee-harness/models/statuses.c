/* The functions of operator.h that name a status, and end a call with one. */
#include "noticed.h"
#include "runtime/sqlstates.h"

op_status opr_model_op_status_of_sqlstate(uint32_t site, opr_object *object, const char *sqlstate) {
    opr_check_read(site, object, sqlstate, OPR_SQLSTATE_LENGTH);
    /* The code is nearly always a constant. Pinning it lets the search through the table branch. */
    uint64_t code = 0;
    __builtin_memcpy(&code, sqlstate, OPR_SQLSTATE_LENGTH);
    code = opr_pin(site, code);
    return opr_status_nearest((const char *)&code);
}

void opr_model_op_raise(uint32_t site, op_status status) {
    opr_check(site, (status != OP_OK) & (status <= OPR_LAST_STATUS), OPR_INVALID_RESULT);
    opr_fault(site, OPR_NO_FAULT | (uint32_t)opr_pin_status(site, status) << OPR_STATUS_SHIFT);
}
