#include "entry.h"

#include "library.h"
#include "start.h"

void opr_begin(opr_frame *frame, uint64_t result_size) {
    opr_reset_globals();
    opr_forget_objects();
    opr_restore_start_state();
    opr_forget_tokens();
    opr_forget_noticed();
    opr_watch_result(opr_add_argument(&frame->result, result_size, true));
}

void opr_add_text(const op_text *text) { opr_add_argument(text->data, text->len, false); }
void opr_add_buffer(const op_text_buf *buffer) {
    opr_watch_buffer(opr_add_argument(buffer->data, buffer->cap, true));
}

static bool is_valid_decimal(const op_decimal *value) {
    const __int128 limit = (__int128)10000000000000000000u * 10000000000000000000u;
    return (value->coefficient < limit) & (value->coefficient > -limit) &
           ((uint32_t)value->scale <= OP_DECIMAL_DIGITS);
}

/* The status and a plaintext result become part of the path, so that an engine needs no rule for them. */
op_status opr_finish(uint32_t site, op_status status, uint32_t type, uint32_t encoding, uint32_t meaning,
                     bool is_plain, const opr_slot *result, const uint8_t *buffer) {
    (void)type;
    opr_check(site, status <= OPR_LAST_STATUS, OPR_INVALID_RESULT);
    /* Only a decimal has padding, which comes after its scale. */
    opr_check_result_set(status == OP_OK, result, offsetof(op_decimal, scale) + sizeof result->decimal.scale);
    status = opr_pin_status(site, status);
    if (status != OP_OK) return status;
    if (meaning == OPR_MEANING_TRUTH) {
        uint8_t truth = *(const uint8_t *)result;
        opr_check(site, truth <= 1, OPR_INVALID_RESULT);
        if (is_plain) opr_pin(site, truth);
    } else if (meaning == OPR_MEANING_ORDER) {
        uint32_t order = *(const uint32_t *)result + 1;
        opr_check(site, order <= 2, OPR_INVALID_RESULT);
        if (is_plain) opr_pin(site, order);
    } else if (encoding == OPR_ENCODING_BYTES) {
        opr_check(site, (result->buffer.data == buffer) & (result->buffer.len <= OP_TEXT_MAX),
                  OPR_INVALID_RESULT);
    } else if (encoding == OPR_ENCODING_DECIMAL) {
        opr_check(site, is_valid_decimal(&result->decimal), OPR_INVALID_RESULT);
    }
    return OP_OK;
}
