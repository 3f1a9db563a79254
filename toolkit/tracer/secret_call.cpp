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
    Footprint footprint = footprint_without_arguments(call.op, seen);
    for (size_t at = 0; at < call.arity; at++) {
        Bytes kept;
        call.columns[at]->rule->keep(levels.level[at], call.values[at], kept);
        footprint.types.push_back(call.columns[at]->type);
        footprint.arguments.push_back(guidance_of(call, levels, at, kept));
    }
    return footprint;
}

Footprint footprint_without_arguments(uint32_t op, const Observation &seen) {
    Footprint footprint;
    footprint.op = op;
    footprint.behaviour = {seen.trace.path, seen.trace.outcome};
    if (seen.reference) footprint.reference = {seen.reference->path, seen.reference->outcome};
    footprint.disagree = seen.disagree;
    return footprint;
}

Guidance guidance_of(const SecretCall &call, const Levels &levels, size_t at, View kept) {
    const RuledColumn &column = *call.columns[at];
    Guidance guidance = column.rule->guidance(levels.level[at], kept);
    // An allowed value is treated as a public one, so the footprint holds the value itself.
    if (levels.is_allowed(at))
        return {true, Domain::only(column.type, call.values[at]), guidance.open_bits, {}, {}, {}};
    return guidance;
}

} // namespace opr
