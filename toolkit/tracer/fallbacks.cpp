#include "tracer/fallbacks.hpp"

namespace opr {

std::optional<Levels> next_levels(const SecretCall &call, Levels tried, const Verdict &withheld) {
    if (!withheld.argument || *withheld.argument >= call.arity) return std::nullopt;
    size_t blamed = *withheld.argument;
    if (!withheld.of_mask) {
        // The path itself says too much. No other mask changes that, so only the owner's permission helps.
        if (tried.is_allowed(blamed) || !call.columns[blamed]->rule->allows(call.values[blamed]))
            return std::nullopt;
        tried.allow(blamed);
        return tried;
    }
    // The blamed mask gives way first. The others follow, because the conflict may be between two masks.
    for (size_t step = 0; step < call.arity; step++) {
        size_t at = (blamed + step) % call.arity;
        if (tried.is_allowed(at) || tried.level[at] + 1u >= call.columns[at]->rule->levels()) continue;
        tried.level[at]++;
        return tried;
    }
    return std::nullopt;
}

} // namespace opr
