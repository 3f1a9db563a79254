/* timestamptz: an instant. Its two extreme values are -infinity and infinity. zone.c has what needs a time
 * zone. */
#include "branchless.h"

op_status timestamptz_eq(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a == b, out); }
op_status timestamptz_ne(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a != b, out); }
op_status timestamptz_lt(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a < b, out); }
op_status timestamptz_le(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a <= b, out); }
op_status timestamptz_gt(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a > b, out); }
op_status timestamptz_ge(op_timestamptz a, op_timestamptz b, bool *out) { return answer(a >= b, out); }

op_status timestamptz_cmp(op_timestamptz a, op_timestamptz b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

op_status timestamptz_min(op_timestamptz a, op_timestamptz b, op_timestamptz *out) {
    *out = smaller(a, b);
    return OP_OK;
}

op_status timestamptz_max(op_timestamptz a, op_timestamptz b, op_timestamptz *out) {
    *out = larger(a, b);
    return OP_OK;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
