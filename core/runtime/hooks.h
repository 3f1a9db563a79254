/* The contract between instrumented bitcode (a pack's pack.bc) and whatever runs it: the native runtime
   or an engine. The bitcode defines the entries and leaves the hooks below undefined. */
#ifndef OPR_HOOKS_H
#define OPR_HOOKS_H

#include "abi.h"
#include "operator.h"

/* An argument or the result, at offset 0 in its C type. Every string of bytes is held as a text. */
typedef union {
    op_decimal decimal;
    op_text text;
    op_text_buf buffer;
} opr_slot;

/* The caller zeroes the frame and fills in the arguments. A text result needs a zeroed buffer with
   cap = OP_TEXT_MAX. No text may start where another object ends. */
typedef struct {
    opr_slot arguments[OPR_MAX_ARGUMENTS];
    opr_slot result;
} opr_frame;

/* Runs one call from a clean state, and pins its status and any plaintext result. The bitcode has one
   function of this type for each operator, opr_enter_NAME. */
typedef op_status opr_entry(opr_frame *frame);

/* A two-way decision. Natively it is recorded and returned; an engine returns the recorded one and notes
   the constraint. A check is such a decision, followed by opr_fault if it is false. Every conditional
   branch in pack.bc depends only on what the hooks return and on lengths, so it is never symbolic. */
bool opr_branch(uint32_t site, bool condition);

/* The same for a value that an engine needs concrete: a switch's arm, a size, an index into pointers. */
uint64_t opr_pin(uint32_t site, uint64_t value);

/* Around each round of a loop whose choices the path leaves out. Beginning a round records a 0, and the
   round's decisions follow it. Completing the round takes all of those back, and records a 1 instead. An
   engine that reads a 1 follows every way through the round, and rules out those that fault or leave the
   loop. Rounds do not nest, and code that leaves the loop says that it completed none. */
void opr_begin_round(uint32_t site);
void opr_end_round(bool is_completed);

/* Ends the call. The low byte of `fault` is an opr_fault. If that is OPR_NO_FAULT, the call ends as if its
   operator had returned the status in the next byte. */
enum { OPR_STATUS_SHIFT = 8 };
__attribute__((noreturn)) void opr_fault(uint32_t site, uint32_t fault);

/* Reports a fault after which the call goes on. The first one counts, unless the call has any other fault.
   An engine ignores it, and learns of the fault from the status's pin (see models/noticed.h). */
void opr_note_fault(uint32_t site, uint32_t fault);

/* True only if the condition holds whatever the arguments are; natively, if it holds. Models use it to
   stop early, so an engine may always answer false for a symbolic condition. */
bool opr_known(bool condition);

/* Some concrete address in (or just past) the same object as a pointer that may be symbolic. */
uintptr_t opr_example(const void *pointer);

/* Zeroed memory that lasts until the call ends and does not start where another object ends. */
void *opr_allocate(uint64_t size);

/* Says that a write may have reached this offset of its object, so that the native runtime need not clear
   all of the text buffer. UINT64_MAX says that a function with no model was given a pointer. An engine
   ignores it. */
void opr_wrote(uint64_t end);

#endif
