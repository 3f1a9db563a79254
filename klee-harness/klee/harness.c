/* Runs inside KLEE, linked with a pack: a fork server, and the hooks of runtime/hooks.h.

   KLEE loads the module once. read() and fork() are external calls, so each request is served by a copy of
   the warm KLEE process. There every decision is replaced by the recorded one, and its condition joins a
   conjunction, which KLEE prints when the call ends.

   Each condition is joined as `condition || marker > tag`, where the symbolic `marker` exceeds every tag. The
   tag tells the engine the condition's site. It also spares KLEE's solver: a solution that is already in its
   cache satisfies any such conjunction. KLEE needs the conditions themselves only to resolve a symbolic
   pointer, so they are assumed without tags just before that. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "klee/request.h"
#include "models/objects.h"

void klee_assume(uintptr_t condition);
void klee_define_fixed_object(void *address, size_t size);
long klee_get_valuel(long value);
unsigned klee_is_symbolic(uintptr_t value);
void klee_make_symbolic(void *address, size_t size, const char *name);
void klee_print_expr(const char *name, ...);
__attribute__((noreturn)) void klee_silent_exit(int status);

extern opr_entry *const opr_klee_entries[]; /* from the generator */

/* Far from all else, since the checks take the buffer to be OP_TEXT_MAX bytes long. */
static uint8_t *const buffer = (uint8_t *)0x10000000000;

/* KLEE's visitors recurse, so one conjunction must not grow too deep. */
enum { LONGEST_CONJUNCTION = 256 };
enum { LARGEST_CHOSEN_FROM = 512 };

static opr_klee_request request;
static opr_frame frame;
static const uint64_t *pins;
static const uint8_t *bits;
static uint64_t decisions_taken, pins_taken, steps_left;
static uint32_t marker, joined;
static bool tagged = true, unsettled = true;

/* KLEE compiles a stub for each place that makes an external call. With one place, children find it made. */
__attribute__((noinline)) static long ask_kernel(long number, long a, long b, long c, long d) {
    return syscall(number, a, b, c, d, 0L);
}

static void report(uint32_t tag, bool condition) {
    tagged &= condition | (marker > tag);
    if (++joined % LONGEST_CONJUNCTION != 0) return;
    klee_assume(tagged);
    tagged = true;
}

__attribute__((noreturn)) static void contradict(uint32_t site) {
    klee_print_expr(OPR_KLEE_CONTRADICTION, site);
    klee_silent_exit(0);
}

static void report_result(void) {
    const uint8_t *head =
        request.buffer_size ? (uint8_t *)&frame.result.buffer.len : (uint8_t *)&frame.result;
    uint32_t listed = request.buffer_size;
    if (listed > 0 && !klee_is_symbolic(frame.result.buffer.len) && frame.result.buffer.len < listed)
        listed = frame.result.buffer.len;
    uint32_t size = request.result_size + listed;
    uint8_t *output = opr_allocate(size);
    klee_make_symbolic(output, size + 1, "output");
    for (uint32_t i = 0; i < size; i++)
        report(OPR_KLEE_RESULT,
               output[i] == (i < request.result_size ? head[i] : buffer[i - request.result_size]));
}

__attribute__((noreturn)) static void finish(void) {
    if (request.result_size > 0) report_result();
    klee_assume(tagged);
    exit(0);
}

__attribute__((always_inline)) static inline void require(uint32_t site, bool condition) {
    if (klee_is_symbolic(condition)) {
        unsettled &= condition;
        report(OPR_KLEE_SITES + site, condition);
    } else if (!condition) {
        contradict(site);
    }
    if (--steps_left == 0 && request.is_cut_off) finish();
}

static bool bit_at(uint64_t at) { return bits[at / 8] >> (7 - at % 8) & 1; }

bool opr_branch(uint32_t site, bool condition) {
    uint64_t at = decisions_taken++;
    if (at == request.decisions) contradict(site);
    bool taken = bit_at(at);
    require(site, condition == taken);
    return taken;
}

/* KLEE would have to fork for the choices that a completed round leaves out, so it hands such a path back. */
void opr_begin_round(uint32_t site) {
    if (decisions_taken < request.decisions && bit_at(decisions_taken)) {
        klee_print_expr(OPR_KLEE_MERGED_ROUND, site);
        klee_silent_exit(0);
    }
    opr_branch(site, false);
}

void opr_end_round(bool is_completed) {
    if (is_completed) contradict(OPR_NO_SITE);
}

uint64_t opr_pin(uint32_t site, uint64_t value) {
    if (pins_taken == request.pins) contradict(site);
    uint64_t pinned = pins[pins_taken++];
    require(site, value == pinned);
    return pinned;
}

void opr_fault(uint32_t site, uint32_t fault) {
    if (steps_left != 0 || (uint8_t)fault != request.fault) contradict(site);
    finish();
}

/* The generator calls this before an access through a symbolic pointer. */
void opr_klee_settle(void) {
    if (!klee_is_symbolic(unsettled)) return;
    /* Tagged first: afterwards KLEE would drop those conditions as known. */
    klee_assume(tagged);
    klee_assume(unsettled);
    tagged = unsettled = true;
}

/* The generator calls this for the operator's memcpy and memmove. KLEE would ask its solver about each byte
   that is read at a symbolic offset, so a small object is read by choosing among all offsets instead. */
void opr_klee_move(const opr_object *source, uint8_t *to, const uint8_t *from, uint64_t size) {
    if (klee_is_symbolic((uintptr_t)from) && source->readable <= LARGEST_CHOSEN_FROM &&
        size <= source->readable) {
        uint64_t offset = (uintptr_t)from - source->base;
        uint8_t *copy = opr_allocate(size);
        for (uint64_t at = source->readable - size + 1; at-- > 0;)
            for (uint64_t i = 0; i < size; i++) {
                /* Through a volatile, or the compiler could make this choice a branch around the store. */
                volatile uint8_t *byte = &copy[i];
                uint8_t there = ((const volatile uint8_t *)source->base)[at + i], elsewhere = *byte;
                *byte = offset == at ? there : elsewhere;
            }
        from = copy;
    }
    if (klee_is_symbolic((uintptr_t)to) || klee_is_symbolic((uintptr_t)from)) opr_klee_settle();
    memmove(to, from, size);
}

bool opr_known(bool condition) { return klee_is_symbolic(condition) ? false : condition; }

uintptr_t opr_example(const void *pointer) {
    if (!klee_is_symbolic((uintptr_t)pointer)) return (uintptr_t)pointer;
    opr_klee_settle();
    return (uintptr_t)klee_get_valuel((long)pointer);
}

/* KLEE warns once for each place that calls calloc(), so main() calls this before any path is followed. */
__attribute__((noinline)) void *opr_allocate(uint64_t size) { return calloc(size + 1, 1); }

void opr_wrote(uint64_t end) { (void)end; }

void opr_note_fault(uint32_t site, uint32_t fault) {
    (void)site;
    (void)fault;
}

static void pass_arguments(const uint8_t *described) {
    uint8_t *input = opr_allocate(request.inputs);
    klee_make_symbolic(input, request.inputs + 1, "input");
    for (uint32_t i = 0; i < request.arity; i++) {
        uint8_t *to = (uint8_t *)&frame.arguments[i];
        if (request.texts >> i & 1) {
            frame.arguments[i].text.data = to = opr_allocate(request.sizes[i]);
            frame.arguments[i].text.len = request.sizes[i];
        }
        for (uint8_t *end = to + request.sizes[i]; to < end; described += 2)
            *to++ = described[0] ? *input++ : described[1];
    }
    if (request.buffer_size == 0) return;
    klee_define_fixed_object(buffer, request.buffer_size);
    for (uint32_t i = 0; i < request.buffer_size / 8; i++) ((uint64_t *)buffer)[i] = 0;
    frame.result.buffer.data = buffer;
    frame.result.buffer.cap = OP_TEXT_MAX;
}

__attribute__((noreturn)) static void follow(void) {
    ask_kernel(SYS_pread64, OPR_KLEE_REQUEST, (long)&request, sizeof request, 0);
    pins = opr_allocate(request.size);
    ask_kernel(SYS_pread64, OPR_KLEE_REQUEST, (long)pins, (long)request.size, sizeof request);
    bits = (const uint8_t *)(pins + request.pins);
    steps_left = request.decisions + request.pins;
    pass_arguments(bits + (request.decisions + 7) / 8);
    if (steps_left == 0 && request.is_cut_off) finish();
    errno = 0;
    opr_klee_entries[request.op](&frame);
    opr_fault(OPR_NO_SITE, OPR_NO_FAULT);
}

static uint32_t message;

static void say(uint32_t number) {
    message = number;
    ask_kernel(SYS_write, OPR_KLEE_CHANNEL, (long)&message, sizeof message, 0);
}

int main(void) {
    klee_make_symbolic(&marker, sizeof marker, "marker");
    klee_assume(marker > OPR_KLEE_LAST_TAG);
    pins = opr_allocate(0);
    say(OPR_KLEE_VERSION);
    pid_t child = 0;
    while (ask_kernel(SYS_read, OPR_KLEE_CHANNEL, (long)&message, sizeof message, 0) == sizeof message) {
        /* The last child is reaped only now, so that its id stays its own while the engine may kill it. */
        if (child > 0) ask_kernel(SYS_wait4, child, 0, 0, 0);
        child = fork();
        if (child == 0) follow();
        if (child < 0) break;
        say((uint32_t)child);
        ask_kernel(SYS_waitid, P_PID, child, 0, WEXITED | WNOWAIT);
        say(0);
    }
    klee_silent_exit(0);
}
