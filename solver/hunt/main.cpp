// The hunter as a program. It is given a pack and a symptom, and never a key or a real call. Its messages
// are in opreplay_runtime/messages/hunt.proto, and its other end is opreplay_solver/hunter.py.
#include <sys/prctl.h>

#include <csignal>

#include "common/channel.hpp"
#include "hunt/hunt.hpp"

using namespace opr;

namespace {

void serve(const Channel &channel) {
    // A search may not use its channel for a long time, and so would not notice that it has been closed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    guard_calls();
    auto request = channel.receive_message<messages::Hunt>();
    if (!request) return;
    auto oracle = [&](const messages::Batch &batch) {
        messages::HuntQuestion question;
        *question.mutable_judge() = batch;
        return channel.ask_question<messages::Opinions>(question);
    };
    FunctionSmt smt([&](const messages::SmtQuery &query) {
        messages::HuntQuestion question;
        *question.mutable_smt() = query;
        return channel.ask_question<messages::SmtAnswer>(question);
    });
    channel.send_message(hunt(*request, oracle, smt));
}

} // namespace

int main() { return run_program(serve); }
