#include "scanner/endings.hpp"

namespace opr {

Ending Endings::of(const Call &call, const SecretCall &secrets) {
    if (same_pack_) {
        if (!call.outcome.has_result()) return {call.outcome, {}};
        if (call.result != kNone) return {call.outcome, calls_.plaintext_of(call.result)};
        auto type = static_cast<Type>(pack_.operators()[secrets.op].result);
        plain_ = call.outcome.plain;
        if (is_plain_result(type))
            return {call.outcome, {reinterpret_cast<char *>(&plain_), encoded_size(type)}};
    }
    Trace trace = pack_.call(secrets.op, secrets.arguments());
    return {trace.outcome, trace.result};
}

} // namespace opr
