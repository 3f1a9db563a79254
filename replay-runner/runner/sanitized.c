/* Stands in for a pack's runtime and models, so that plain operators run under the sanitizers instead of the
   pack's own checks. workbench/sanitizers.py compiles it with the pack's sources and the entries that
   `build` generates. A finding ends the process. */
#include <errno.h>
#include <fenv.h>
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "models/entry.h"
#include "runtime/native.h"
#include "runtime/sqlstates.h"

static uint8_t text_result[OP_TEXT_MAX];
static opr_frame frame;
static opr_trace trace;
static jmp_buf leave;

void op_assertion_failed(void) {
    trace.fault = OPR_ASSERTION_FAILED;
    longjmp(leave, 1);
}

op_status op_status_of_sqlstate(const char *sqlstate) { return opr_status_nearest(sqlstate); }

void op_raise(op_status status) {
    if (status == OP_OK || status > OPR_LAST_STATUS)
        trace.fault = OPR_INVALID_RESULT;
    else
        trace.status = (uint8_t)status;
    longjmp(leave, 1);
}

/* Each text gets a block of exactly its size, so that AddressSanitizer sees a read past its end. A decimal's
   encoding is the start of its C form, like every other type's. */
static void load_frame(const opr_signature *signature, const opr_bytes *arguments) {
    memset(&frame, 0, sizeof frame);
    for (unsigned i = 0; i < signature->arity; i++) {
        void *into = &frame.arguments[i];
        if (opr_is_bytes(signature->arguments[i])) {
            into = malloc(arguments[i].len);
            frame.arguments[i].text = (op_text){into, arguments[i].len};
            /* malloc(0) has one byte that may be read. */
            if (arguments[i].len == 0) __asan_poison_memory_region(into, 1);
        }
        if (arguments[i].len > 0) memcpy(into, arguments[i].data, arguments[i].len);
    }
    if (!opr_is_bytes(signature->result)) return;
    memset(text_result, 0, sizeof text_result);
    frame.result.buffer = (op_text_buf){text_result, 0, sizeof text_result};
}

static bool result_is_valid(uint32_t type) {
    const opr_slot *result = &frame.result;
    __int128 limit = (__int128)10000000000000000000u * 10000000000000000000u;
    int32_t word;
    memcpy(&word, result, sizeof word);
    if (opr_is_bytes(type)) return result->buffer.len <= OP_TEXT_MAX;
    if (opr_row_of(type)->meaning == OPR_MEANING_TRUTH) return (uint8_t)word <= 1;
    if (opr_row_of(type)->meaning == OPR_MEANING_ORDER) return word >= OP_LESS && word <= OP_GREATER;
    return opr_row_of(type)->encoding != OPR_ENCODING_DECIMAL ||
           ((uint32_t)result->decimal.scale <= OP_DECIMAL_DIGITS && result->decimal.coefficient > -limit &&
            result->decimal.coefficient < limit);
}

void opr_begin(opr_frame *, uint64_t) {}
void opr_add_text(const op_text *) {}
void opr_add_buffer(const op_text_buf *) {}

op_status opr_finish(uint32_t, op_status status, uint32_t type, uint32_t, uint32_t, bool, const opr_slot *,
                     const uint8_t *) {
    if (status > OPR_LAST_STATUS || (status == OP_OK && !result_is_valid(type)))
        trace.fault = OPR_INVALID_RESULT;
    else if (status != OP_OK)
        trace.status = (uint8_t)status;
    else if (opr_is_bytes(type))
        trace.result = (opr_bytes){frame.result.buffer.data, frame.result.buffer.len};
    else
        trace.result = (opr_bytes){(const uint8_t *)&frame.result, opr_row_of(type)->size};
    return status;
}

/* A pointer that an operator left in a dead frame would keep its block from counting as leaked. */
__attribute__((noinline, no_sanitize("address"))) static void wipe_stack(void) {
    volatile uint8_t area[1 << 16];
    for (size_t i = 0; i < sizeof area; i++) area[i] = 0;
}

const opr_trace *opr_call(uint32_t op, const opr_bytes *arguments) {
    const opr_signature *signature = &opr_operators[op];
    trace = (opr_trace){.site = OPR_NO_SITE};
    load_frame(signature, arguments);
    size_t before = __sanitizer_get_current_allocated_bytes();
    errno = 0;
    if (setjmp(leave) == 0) opr_entries[op](&frame);
    fesetenv(FE_DFL_ENV);
    /* The search for leaks takes milliseconds; most calls need none. */
    if (trace.fault != OPR_ASSERTION_FAILED && __sanitizer_get_current_allocated_bytes() > before) {
        wipe_stack();
        if (__lsan_do_recoverable_leak_check()) _exit(1);
    }
    for (unsigned i = 0; i < signature->arity; i++)
        if (opr_is_bytes(signature->arguments[i])) free((void *)frame.arguments[i].text.data);
    return &trace;
}

void opr_interrupt(uint8_t) {}
