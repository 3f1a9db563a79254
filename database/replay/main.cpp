// opreplay-indexer: verifies logs and writes their replay index, for opreplay_database/maintenance/logs.py.
// The request is a folder, then each log's path and digest. The reply is the number of calls.
#include <sys/prctl.h>

#include <csignal>

#include "common/channel.hpp"
#include "replay/indexer.hpp"

namespace opr {
namespace {

void serve(const Channel &channel) {
    // If the command is killed, its next run makes this folder anew.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::optional<Message> message = channel.receive();
    if (!message) return;
    Reader request(message->body);
    Indexer indexer{std::string(request.bytes())};
    while (!request.done()) {
        std::string path(request.bytes());
        LogReader log(path);
        LogIndex chain = log.index();
        // The chain begins with the header, so the digest also vouches for the signer and the pack.
        if (chain.latest != request.fixed<Digest>())
            throw CheckFailed(path + " was changed while it was read");
        indexer.add(log, chain);
    }
    Bytes reply;
    Writer(reply).number(indexer.finish());
    channel.send(message->kind, reply);
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
