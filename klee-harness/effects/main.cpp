// opreplay-effects: runs one call, and lists what each line of the user's source read, wrote and passed on.
// It serves opreplay_engines/effects.py, and its request is in effects.proto.
#include "common/channel.hpp"
#include "effects/notes.hpp"
#include "effects/watch.hpp"
#include "feedback/compiled.hpp"

namespace opr {
namespace {

std::vector<View> arguments_of(const Pack &pack, const messages::EffectsRequest &request) {
    if (request.op() >= pack.operators().size()) throw BadInput("the pack has no such operator");
    const opr_signature &signature = pack.operators()[request.op()];
    std::vector<View> arguments(request.arguments().begin(), request.arguments().end());
    if (arguments.size() != signature.arity) throw BadInput("a call has the wrong number of arguments");
    for (size_t i = 0; i < arguments.size(); i++)
        if (!is_valid(static_cast<Type>(signature.arguments[i]), arguments[i]))
            throw BadInput("a call holds a value that is not of its type");
    return arguments;
}

void serve(const Channel &channel) {
    auto request = channel.receive_message<messages::EffectsRequest>();
    if (!request) return;
    Pack pack(request->pack());
    std::vector<View> arguments = arguments_of(pack, *request);
    CompiledOperator compiled(pack, request->op(), request->runtime(),
                              {watch_effects, nullptr, notes::decision, false});
    guard_calls();
    Trace trace = compiled.call(arguments, compiled.step_budget());
    if (trace.outcome.has_result())
        notes::result(static_cast<Type>(compiled.signature().result), trace.result);
    channel.send_message(notes::taken());
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
