// opreplay-paths PACK [KLEE]: traces single calls and says what their paths imply. It serves
// opreplay_engines/paths.py, which describes the requests.
#include "common/channel.hpp"
#include "paths/followed_call.hpp"

namespace opr {
namespace {

void serve(const Channel &channel, const std::string &folder, const std::string &klee) {
    Pack pack(folder);
    std::unique_ptr<Engine> engine = open_engine(pack, klee);
    std::optional<Pack> debug;
    std::optional<FollowedCall> call;
    guard_calls();
    while (std::optional<Message> message = channel.receive()) {
        Reader request(message->body);
        Bytes body;
        Writer reply(body);
        if (message->kind == 'F') {
            call.emplace(pack, request);
            bool want_result = request.byte();
            for (uint64_t times = request.number(); times > 0; times--) {
                body.clear();
                call->follow(*engine, want_result, reply);
            }
        } else if (call && message->kind == 'X') {
            call->explain(reply);
        } else if (call && message->kind == 'Q') {
            call->list_equations(reply);
        } else if (call && message->kind == 'C') {
            if (!debug) debug.emplace(folder, Pack::Library::Debug);
            call->count_decisions(*debug, reply);
        } else if (call && message->kind == 'S') {
            call->write_smtlib(reply);
        } else if (call && message->kind == 'R') {
            call->read_smtlib(request.rest());
        } else if (call && message->kind == 'E') {
            call->evaluate(request, reply);
        } else if (message->kind != 'N') {
            request.fail("is not expected");
        }
        channel.send(message->kind, body);
    }
}

} // namespace
} // namespace opr

int main(int count, char **arguments) {
    return opr::run_program([&](const opr::Channel &channel) {
        if (count != 2 && count != 3) throw opr::BadInput("usage: opreplay-paths PACK [KLEE]");
        opr::serve(channel, arguments[1], count == 3 ? arguments[2] : "");
    });
}
