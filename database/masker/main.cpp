// opreplay-masker: applies masking rules for the proxy. Its messages are in masker.proto.
#include "common/channel.hpp"
#include "crypto/key.hpp"
#include "masker/shown.hpp"
#include "opreplay_runtime/messages/masker.pb.h"

namespace opr {
namespace {

struct TypedRule {
    Type type;
    std::unique_ptr<ColumnRule> rule;
};

void serve(const Channel &channel) {
    auto setup = channel.receive_message<messages::MaskerSetup>();
    if (!setup) return;
    RuleHost host;
    // The tracer's hash, so that noise in a result and in an anonymized log is one draw, and not two.
    host.keyed_hash = [hash = Key(setup->key()).keyed_hash("rules")](View data) { return hash(data).bytes; };
    std::vector<TypedRule> rules;
    while (auto request = channel.receive_message<messages::MaskRequest>()) {
        if (request->rule() == rules.size()) {
            auto type = static_cast<Type>(request->type());
            rules.push_back({type, make_rule(type, request->specification(), host)});
        }
        const auto &[type, rule] = rules.at(request->rule());
        if (!is_valid(type, request->value())) throw BadInput("a value does not fit its type");
        messages::MaskReply reply;
        if (auto shown = shown_value(type, *rule, request->value())) reply.set_shown(*shown);
        channel.send_message(reply);
    }
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
