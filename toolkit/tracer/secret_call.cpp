#include "tracer/secret_call.hpp"

#include <algorithm>

namespace opr {

bool SecretCall::fits(const opr_signature &signature) const {
    return signature.arity == arity &&
           std::equal(columns, columns + arity, signature.arguments,
                      [](const RuledColumn *column, uint8_t type) { return column->type == type; });
}

std::bitset<OPR_MAX_ARGUMENTS> SecretCall::from_rows() const {
    std::bitset<OPR_MAX_ARGUMENTS> named, unnamed;
    for (size_t i = 0; i < arity; i++) {
        View label = columns[i]->label;
        unnamed[i] = label == "constant";
        named[i] = !unnamed[i] && label.find(':') == View::npos;
    }
    // `record` gives the label "constant" to every value that has none, so these may be rows after all.
    return named.any() ? named : unnamed;
}

Footprint make_footprint(const SecretCall &call, const Levels &levels, const Observation &seen) {
    std::vector<Bytes> kept(call.arity);
    for (size_t i = 0; i < call.arity; i++)
        call.columns[i]->rule->keep(levels.level[i], call.values[i], kept[i]);
    return make_footprint(call, levels, seen, std::vector<View>(kept.begin(), kept.end()));
}

Footprint make_footprint(const SecretCall &call, const Levels &levels, const Observation &seen,
                         std::span<const View> kept) {
    Footprint footprint;
    footprint.op = call.op;
    footprint.behaviour = {seen.trace.path, seen.trace.outcome};
    if (seen.reference) footprint.reference = {seen.reference->path, seen.reference->outcome};
    footprint.disagree = seen.disagree;
    for (size_t i = 0; i < call.arity; i++) {
        const RuledColumn &column = *call.columns[i];
        footprint.types.push_back(column.type);
        Guidance &guidance =
            footprint.arguments.emplace_back(column.rule->guidance(levels.level[i], kept[i]));
        // An allowed value is treated as a public one, so the footprint holds the value itself.
        if (levels.is_allowed(i))
            guidance = {true, Domain::only(column.type, call.values[i]), guidance.open_bits, {}, {}, {}};
    }
    return footprint;
}

} // namespace opr
