// opreplay-debuggee: the program that gdb runs. It replays an anonymized log on a pack's debug.so, from the
// call that its plan names (opreplay_replay.workbench.debugging writes the plan; OPREPLAY_PLAN says where).
// gdb never calls into it: to go elsewhere it writes a new plan and starts the program again.
#include <fcntl.h>
#include <sys/time.h>

#include <algorithm>
#include <cstdio>

#include "common/process.hpp"
#include "opreplay_runtime/messages/runner.pb.h"
#include "runner/json.hpp"
#include "runner/math_results.hpp"
#include "runner/replay.hpp"

// What opreplay_gdb reads, writes and breaks on, by name and without debug information.
extern "C" {
volatile uint64_t opr_debuggee_position;
volatile uint64_t opr_debuggee_decisions; // Taken so far in this call.
volatile uint64_t opr_debuggee_fault, opr_debuggee_site;
const char *volatile opr_debuggee_operator;
volatile uint64_t opr_debuggee_watched;  // Written by gdb: say how this call ends.
volatile uint64_t opr_debuggee_pause_at; // Written by gdb: pause once this many decisions are taken.

#define OPR_MARKER(name)                                                                                     \
    __attribute__((noinline, used)) void name() { asm volatile("" ::: "memory"); }
OPR_MARKER(opr_debuggee_ready)
OPR_MARKER(opr_debuggee_paused)
OPR_MARKER(opr_debuggee_faulted)
OPR_MARKER(opr_debuggee_returned)

void opr_debug_decision(uint32_t, uint64_t, uint64_t) {
    opr_debuggee_decisions = opr_debuggee_decisions + 1;
    if (opr_debuggee_decisions == opr_debuggee_pause_at) opr_debuggee_paused();
}

void opr_debug_fault(uint32_t site, uint8_t fault) {
    opr_debuggee_site = site;
    opr_debuggee_fault = fault;
    opr_debuggee_faulted();
}
}

namespace opr::runner {
namespace {

// Room for eight edited texts of the largest size.
constexpr size_t kLargestPlan = 16 << 20;
constexpr size_t kLargestMathResults = 1 << 30;

Bytes in_words(const Behaviour &behaviour) {
    Bytes words = outcome_name(behaviour.outcome);
    if (behaviour.leaked) words += " of " + std::to_string(behaviour.leaked) + " bytes";
    if (behaviour.shows_result()) json::append_value(words += ", result ", behaviour.type, behaviour.result);
    return words;
}

void replay(const Pack &pack, uint64_t position, const Entry &entry, bool edited) {
    std::optional<uint32_t> op = find_operator(pack, entry);
    if (!op) return;
    opr_debuggee_position = position;
    opr_debuggee_operator = pack.operators()[*op].name;
    opr_debuggee_decisions = 0;
    opr_debuggee_fault = OPR_NO_FAULT;
    Behaviour now = call(pack, *op, entry);
    // A leak, for one, shows only when the operator has returned.
    if (now.outcome.fault && now.outcome.fault != opr_debuggee_fault)
        opr_debug_fault(now.outcome.site, now.outcome.fault);
    if (position != opr_debuggee_watched) return;

    Bytes words = "call " + std::to_string(position) + " ended: " + in_words(now);
    if (disagree(now, entry.recorded)) words += "\n  as recorded: " + in_words(entry.recorded);
    if (!edited && entry.reference && disagree(now, *entry.reference))
        words += "\n  the reference: " + in_words(*entry.reference);
    if (!edited && entry.diagnosis && entry.diagnosis->expected) {
        const anonymized::Expected &expected = *entry.diagnosis->expected;
        Behaviour right{.outcome = {.status = expected.status},
                        .type = entry.recorded.type,
                        .result = Bytes(expected.result)};
        words += "\n  expected: " + in_words(right);
    }
    std::puts(words.c_str());
    std::fflush(stdout);
    opr_debuggee_returned();
}

void rehearse(const Pack &pack, const Entry &entry, const std::string &math_results) {
    start_noting_math();
    if (std::optional<uint32_t> op = find_operator(pack, entry)) call(pack, *op, entry);
    write_all(open(math_results.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC), noted_math(), math_results);
}

void follow(const messages::runner::Plan &plan) {
    anonymized::Log log(plan.log().path(), plan.log().name());
    Pack pack(plan.pack(), Pack::Library::Debug);
    uint64_t first = plan.position();
    // Time spent at a breakpoint is no hang, so only the guard's signal handlers stay.
    guard_calls();
    itimerval never{};
    if (!plan.is_rehearsal()) setitimer(ITIMER_REAL, &never, nullptr);
    if (!plan.is_rehearsal() && !plan.math_results().empty())
        answer_math_from(read_file(plan.math_results(), kLargestMathResults));
    opr_debuggee_ready();

    for (size_t number = log.seek(first); number < log.index().size(); number++) {
        std::unique_ptr<anonymized::Chunk> chunk = log.chunk(number);
        for (const auto &[position, at] : chunk->calls) {
            if (position < first) continue;
            Entry entry = chunk->entries[at];
            bool edited = position == first && !plan.edited_arguments().empty();
            for (int i = 0; edited && i < plan.edited_arguments_size(); i++)
                entry.arguments.at(i).value = plan.edited_arguments(i);
            if (plan.is_rehearsal()) return rehearse(pack, entry, plan.math_results());
            replay(pack, position, entry, edited);
        }
    }
    std::puts("end of the log");
}

} // namespace
} // namespace opr::runner

int main() {
    try {
        const char *path = std::getenv("OPREPLAY_PLAN");
        opr::messages::runner::Plan plan;
        if (!path || !plan.ParseFromString(opr::read_file(path, opr::runner::kLargestPlan)))
            throw opr::BadInput("this program is for `opreplay debug` to start");
        opr::runner::follow(plan);
        return 0;
    } catch (const opr::Error &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return error.status;
    }
}
