// The solver as a program. It is given packs and footprints, and never a key. Its messages are in
// opreplay_runtime/messages/solver.proto, and its other end is opreplay_solver/worker.py.
#include "common/channel.hpp"
#include "opreplay_runtime/messages/smt.pb.h"
#include "opreplay_runtime/messages/solver.pb.h"
#include "worker/job.hpp"

using namespace opr;

namespace {

void serve(const Channel &channel) {
    guard_calls();
    auto opening = channel.receive_message<messages::SolverRequest>();
    if (!opening) return;
    if (!opening->has_setup()) throw BadInput("the solver was given work before its setup");
    const messages::SolverSetup &setup = opening->setup();
    FunctionSmt smt(
        [&](const messages::SmtQuery &query) { return channel.ask_question<messages::SmtAnswer>(query); });
    SolverState state(smt, Verifier(setup.pack(), setup.reference()),
                      {.seed = setup.seed(), .search = setup.search(), .klee = setup.klee()});
    messages::SolverReply reply;
    reply.mutable_ready();
    channel.send_message(reply);

    while (auto request = channel.receive_message<messages::SolverRequest>()) {
        if (!request->has_footprints()) throw BadInput("the solver expected footprints");
        reply.set_verdicts(solve_batch(state, request->footprints()));
        channel.send_message(reply);
    }
}

} // namespace

int main() { return run_program(serve); }
