// opreplay-indexer: verifies logs and writes their replay index, for opreplay_database/maintenance/logs.py.
// Its messages are in indexer.proto.
#include <sys/prctl.h>

#include <csignal>

#include "common/channel.hpp"
#include "opreplay_runtime/messages/indexer.pb.h"
#include "replay/indexer.hpp"

namespace opr {
namespace {

void serve(const Channel &channel) {
    // If the command is killed, its next run makes this folder anew.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    auto request = channel.receive_message<messages::IndexRequest>();
    if (!request) return;
    Indexer indexer(request->folder());
    for (const auto &verified : request->logs()) {
        LogReader log(verified.path());
        LogIndex chain = log.index();
        // The chain begins with the header, so the digest also vouches for the signer and the pack.
        if (chain.latest.view() != verified.digest())
            throw CheckFailed(verified.path() + " was changed while it was read");
        indexer.add(log, chain);
    }
    messages::IndexReply reply;
    reply.set_calls(indexer.finish());
    channel.send_message(reply);
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
