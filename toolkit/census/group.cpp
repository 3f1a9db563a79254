#include "census/group.hpp"

#include <algorithm>

namespace opr {

GroupKind::GroupKind(const SecretCall &call, const Levels &at_levels, const Observation &seen)
    : op(call.op), arity(call.arity), levels(at_levels), outcome(seen.trace.outcome),
      disagree(seen.disagree) {
    std::copy_n(call.columns, call.arity, columns.begin());
}

bool GroupKind::operator<(const GroupKind &other) const {
    auto fields = [](const GroupKind &kind) {
        const Outcome &ending = kind.outcome;
        return std::tuple(kind.op, ending.status, ending.fault, ending.plain, ending.site, kind.disagree,
                          kind.columns, std::to_array(kind.levels.level), kind.levels.allowed);
    };
    return fields(*this) < fields(other);
}

bool CountedGroup::has_another_chance() const {
    if (reason == Reason::Released || !blamed || *blamed >= kind->arity) return false;
    const Levels &levels = kind->levels;
    if (!of_mask) return (allowable >> *blamed & 1) && !levels.is_allowed(*blamed);
    for (size_t at = 0; at < kind->arity; at++)
        if (!levels.is_allowed(at) && levels.level[at] + 1u < kind->columns[at]->rule->levels()) return true;
    return false;
}

} // namespace opr
