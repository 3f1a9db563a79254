// opreplay-paths PACK [KLEE]: traces single calls and says what their paths imply. It serves
// opreplay_engines/paths.py, and its requests are in paths.proto.
#include "common/channel.hpp"
#include "paths/followed_call.hpp"

namespace opr {
namespace {

using messages::PathsRequest;

void serve(const Channel &channel, const std::string &folder, const std::string &klee) {
    Pack pack(folder);
    std::unique_ptr<Engine> engine = open_engine(pack, klee);
    std::optional<Pack> debug;
    std::optional<FollowedCall> call;
    auto last_call = [&]() -> FollowedCall & {
        if (!call) throw BadInput("no call has been followed yet");
        return *call;
    };
    guard_calls();
    while (auto request = channel.receive_message<PathsRequest>()) {
        messages::PathsReply reply;
        switch (request->kind_case()) {
        case PathsRequest::kWaitUntilReady: break;
        case PathsRequest::kFollow:
            call.emplace(pack, request->follow());
            for (uint32_t done = 0; done < request->follow().times(); done++)
                *reply.mutable_follow() = call->follow(*engine, request->follow().with_result());
            break;
        case PathsRequest::kExplain: *reply.mutable_explain() = last_call().explain(); break;
        case PathsRequest::kFormula: *reply.mutable_formula() = last_call().formula(); break;
        case PathsRequest::kEquations: *reply.mutable_equations() = last_call().equations(); break;
        case PathsRequest::kDecisions:
            if (!debug) debug.emplace(folder, Pack::Library::Debug);
            *reply.mutable_decisions() = last_call().count_decisions(*debug);
            break;
        case PathsRequest::kReplaceFormula: last_call().replace_formula(request->replace_formula()); break;
        case PathsRequest::kEvaluate:
            *reply.mutable_evaluate() = last_call().evaluate(request->evaluate());
            break;
        case PathsRequest::KIND_NOT_SET: throw BadInput("a request asks for nothing");
        }
        channel.send_message(reply);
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
