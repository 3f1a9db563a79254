/* The hooks as native code: runs one call and records its path.

   A two-way decision shifts one bit into a word. Every 56 of them the word is flushed, and only then is the
   step budget looked at, so a decision costs a few instructions. A fault jumps back to opr_call. */
#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "budget.h"
#include "float_state.h"
#include "native.h"

enum {
    WORD_BITS = 56,
    ALIGNMENT = 16,
};

typedef struct {
    uint8_t *data;
    size_t used, capacity;
} buffer;

typedef struct block {
    struct block *next;
    _Alignas(ALIGNMENT) uint8_t content[];
} block;

extern const uint64_t op_step_budget __attribute__((weak));

static opr_trace trace;
static jmp_buf escape;
static volatile bool running;
static uint64_t word; /* a 1, then the decisions that are not flushed yet */
static uint64_t budget;
static buffer bits, pins, texts;
static block *blocks;
static uint64_t written;
static opr_frame frame;
static _Alignas(ALIGNMENT) uint8_t text_result[ALIGNMENT + OP_TEXT_MAX + ALIGNMENT];

#ifdef OPR_DEBUG
static uint64_t ordinal;
#define ANNOUNCE(site, value) opr_debug_decision(site, value, ordinal++)
#else
#define ANNOUNCE(site, value) ((void)0)
#endif

static void note_status(op_status status) {
    trace.status = (uint8_t)status;
    uint32_t site = OPR_NO_SITE;
    trace.leaked = opr_leaked(&site);
    if (site == OPR_NO_SITE) return;
    trace.fault = OPR_LEAK;
    trace.site = site;
}

void opr_note_fault(uint32_t site, uint32_t fault) {
    if (trace.fault != OPR_NO_FAULT) return;
#ifdef OPR_DEBUG
    opr_debug_fault(site, (uint8_t)fault);
#endif
    trace.fault = (uint8_t)fault;
    trace.site = site;
}

__attribute__((noinline, cold)) void opr_fault(uint32_t site, uint32_t fault) {
    if ((uint8_t)fault == OPR_NO_FAULT) {
        note_status((op_status)(fault >> OPR_STATUS_SHIFT));
        _longjmp(escape, 1);
    }
#ifdef OPR_DEBUG
    opr_debug_fault(site, (uint8_t)fault);
#endif
    trace.fault = (uint8_t)fault;
    trace.site = site;
    _longjmp(escape, 1);
}

void opr_interrupt(uint8_t fault) {
    if (running) opr_fault(OPR_NO_SITE, fault);
}

/* Running out of memory says nothing about the operator, so it must not pass for an outcome. */
static void *or_exit(void *memory) {
    if (memory == NULL) _Exit(EXIT_FAILURE);
    return memory;
}

static uint8_t *reserve(buffer *in, size_t size) {
    if (in->used + size > in->capacity) {
        in->capacity = 2 * (in->used + size) + 4096;
        in->data = or_exit(realloc(in->data, in->capacity));
    }
    return in->data + in->used;
}

/* Stores the lowest `count` bits of the word, in whole bytes. */
static void store_word(unsigned count) {
    uint64_t ordered = __builtin_bswap64(word << (63 - count) << 1);
    memcpy(reserve(&bits, sizeof ordered), &ordered, sizeof ordered);
    bits.used += (count + 7) / 8;
    trace.decisions += count;
    word = 1;
}

__attribute__((noinline)) static void flush(uint32_t site) {
    store_word(WORD_BITS);
    if (trace.decisions >= budget) opr_fault(site, OPR_HANG);
}

__attribute__((always_inline)) static inline void record_bit(uint32_t site, bool bit) {
    word = word * 2 + bit;
    if (__builtin_expect(word >> WORD_BITS != 0, 0)) flush(site);
}

bool opr_branch(uint32_t site, bool condition) {
    ANNOUNCE(site, condition);
    record_bit(site, condition);
    return condition;
}

static struct {
    uint32_t site;
    uint64_t word, decisions;
    size_t bits_used, pins_used;
} before_round;

void opr_begin_round(uint32_t site) {
    before_round = (__typeof__(before_round)){site, word, trace.decisions, bits.used, pins.used};
    record_bit(site, false);
}

void opr_end_round(bool is_completed) {
    if (!is_completed) return;
    word = before_round.word;
    trace.decisions = before_round.decisions;
    bits.used = before_round.bits_used;
    pins.used = before_round.pins_used;
    record_bit(before_round.site, true);
}

uint64_t opr_pin(uint32_t site, uint64_t value) {
    ANNOUNCE(site, value);
    uint8_t *at = reserve(&pins, 10);
    uint64_t rest = value;
    for (; rest >= 0x80; rest >>= 7) *at++ = (uint8_t)(rest | 0x80);
    *at++ = (uint8_t)rest;
    pins.used = (size_t)(at - pins.data);
    if (pins.used >= budget) opr_fault(site, OPR_HANG);
    return value;
}

bool opr_known(bool condition) { return condition; }

uintptr_t opr_example(const void *pointer) { return (uintptr_t)pointer; }

void *opr_allocate(uint64_t size) {
    block *fresh = or_exit(calloc(1, sizeof *fresh + size));
    fresh->next = blocks;
    blocks = fresh;
    return fresh->content;
}

void opr_wrote(uint64_t end) {
    written = end > written ? end : written;
    if (end == UINT64_MAX) trace.unchecked = true;
}

/* Texts are copied so that they neither touch nor overlap, and have the same alignment in every process. */
static size_t text_room(uint32_t len) { return (len / ALIGNMENT + 1) * (size_t)ALIGNMENT; }

static void fill_frame(const opr_signature *signature, const opr_bytes *arguments) {
    size_t room = 0;
    budget = &op_step_budget != NULL ? op_step_budget : OPR_BASE_BUDGET;
    if (budget > OPR_LARGEST_BASE_BUDGET) budget = OPR_LARGEST_BASE_BUDGET;
    for (unsigned i = 0; i < signature->arity; i++) {
        if (!opr_is_bytes(signature->arguments[i])) continue;
        room += text_room(arguments[i].len);
        budget += (uint64_t)OPR_BUDGET_PER_TEXT_BYTE * arguments[i].len;
    }
    uint8_t *next = reserve(&texts, room);
    for (unsigned i = 0; i < signature->arity; i++) {
        opr_slot *slot = &frame.arguments[i];
        opr_bytes value = arguments[i];
        memset(slot, 0, sizeof *slot);
        if (!opr_is_bytes(signature->arguments[i])) {
            /* A decimal's scale byte lands on the low byte of its field. */
            memcpy(slot, value.data, value.len);
            continue;
        }
        memset(next + text_room(value.len) - ALIGNMENT, 0, ALIGNMENT);
        if (value.len > 0) memcpy(next, value.data, value.len);
        slot->text = (op_text){next, value.len};
        next += text_room(value.len);
    }
    memset(&frame.result, 0, sizeof frame.result);
    if (opr_is_bytes(signature->result)) {
        memset(text_result + ALIGNMENT, 0, written < OP_TEXT_MAX ? written : OP_TEXT_MAX);
        written = 0;
        frame.result.buffer = (op_text_buf){text_result + ALIGNMENT, 0, OP_TEXT_MAX};
    }
}

static void note_return(op_status status, uint8_t type) {
    note_status(status);
    if (status != OP_OK) return;
    trace.result = opr_is_bytes(type) ? (opr_bytes){frame.result.buffer.data, frame.result.buffer.len}
                                      : (opr_bytes){(const uint8_t *)&frame.result, opr_row_of(type)->size};
}

const opr_trace *opr_call(uint32_t op, const opr_bytes *arguments) {
    fill_frame(&opr_operators[op], arguments);
    trace = (opr_trace){.site = OPR_NO_SITE};
    bits.used = pins.used = 0;
    word = 1;
#ifdef OPR_DEBUG
    ordinal = 0;
#endif
    if (_setjmp(escape) == 0) {
        errno = 0;
        opr_clear_float_flags();
        running = true;
        note_return(opr_entries[op](&frame), opr_operators[op].result);
    }
    running = false;
    opr_reset_float_modes();
    store_word(63 - (unsigned)__builtin_clzll(word));
    trace.bits = (opr_bytes){bits.data, (uint32_t)bits.used};
    trace.pins = (opr_bytes){pins.data, (uint32_t)pins.used};
    while (blocks != NULL) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    return &trace;
}
