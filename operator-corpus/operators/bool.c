/* bool. False sorts before true. A result of this type is plaintext, so no operator can make an encrypted
 * one. */
#include "spelling.h"

op_status bool_eq(bool a, bool b, bool *out) { return answer(a == b, out); }
op_status bool_ne(bool a, bool b, bool *out) { return answer(a != b, out); }
op_status bool_lt(bool a, bool b, bool *out) { return answer(a < b, out); }
op_status bool_le(bool a, bool b, bool *out) { return answer(a <= b, out); }
op_status bool_gt(bool a, bool b, bool *out) { return answer(a > b, out); }
op_status bool_ge(bool a, bool b, bool *out) { return answer(a >= b, out); }

op_status bool_cmp(bool a, bool b, op_order *out) {
    *out = order_of(a<b, a> b);
    return OP_OK;
}

/* What makes an encrypted bool a condition. */
op_status bool_is_true(bool a, bool *out) { return answer(a, out); }

op_status bool_to_int4(bool a, int32_t *out) {
    *out = a;
    return OP_OK;
}

op_status bool_to_text(bool a, op_text_buf *out) {
    spelling text = {0};
    put_word(&text, a, "true");
    put_word(&text, !a, "false");
    return spelled(&text, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
