// The solver as a program. It is given packs and footprints, and never a key. Its messages are in
// opreplay_runtime/messages/solver.proto, and its other end is opreplay_solver/worker.py.
#include <sys/resource.h>

#include <chrono>

#include <cstdlib>
#include <new>

#include "common/channel.hpp"
#include "opreplay_runtime/messages/smt.pb.h"
#include "opreplay_runtime/messages/solver.pb.h"
#include "worker/job.hpp"

using namespace opr;

namespace {

// The budget should end first. This is for what it does not foresee, such as an operator's own allocations.
void limit_memory(uint64_t bytes) {
    rlimit limit{};
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
    setrlimit(RLIMIT_DATA, &limit);
    // Reporting the error would end the whole run. A solver that dies costs only its footprint.
    std::set_new_handler([] { std::_Exit(EXIT_FAILURE); });
}

void solve_and_reply(SolverState &state, View batch, const Channel &channel) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kPauseBetweenCounts{100};
    messages::SolverReply reply;
    Clock::time_point last_told = Clock::now();
    Bytes verdicts = solve_batch(state, batch, [&] {
        reply.set_solved(reply.solved() + 1);
        if (Clock::now() - last_told < kPauseBetweenCounts) return;
        channel.send_message(reply);
        last_told = Clock::now();
    });
    reply.set_verdicts(std::move(verdicts));
    channel.send_message(reply);
}

void serve(const Channel &channel) {
    guard_calls();
    auto opening = channel.receive_message<messages::SolverRequest>();
    if (!opening) return;
    if (!opening->has_setup()) throw BadInput("the solver was given work before its setup");
    const messages::SolverSetup &setup = opening->setup();
    // KLEE would inherit the limit, and it reserves far more memory than it uses.
    if (setup.klee().empty()) limit_memory(setup.most_memory());
    FunctionSmt smt(
        [&](const messages::SmtQuery &query) { return channel.ask_question<messages::SmtAnswer>(query); });
    SolverState state(
        smt, Verifier(setup.pack(), setup.reference()),
        {.seed = setup.seed(), .search = setup.search(), .klee = setup.klee(), .effort = setup.effort()});
    messages::SolverReply reply;
    reply.mutable_ready();
    channel.send_message(reply);

    while (auto request = channel.receive_message<messages::SolverRequest>()) {
        if (!request->has_footprints()) throw BadInput("the solver expected footprints");
        solve_and_reply(state, request->footprints(), channel);
    }
}

} // namespace

int main() { return run_program(serve); }
