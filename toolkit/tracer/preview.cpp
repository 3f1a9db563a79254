#include "tracer/preview.hpp"

#include "common/outcome_message.hpp"
#include "tracer/fallbacks.hpp"
#include "tracer/figures.hpp"

namespace opr {
namespace {

SecretCall secrets_of(const messages::PlaintextCalls::PlaintextCall &given, const Pack &pack,
                      Columns &columns) {
    std::optional<uint32_t> op = pack.find(given.op());
    if (!op) throw BadInput("the pack has no operator " + given.op());
    const opr_signature &signature = pack.operators()[*op];
    if (given.values_size() != signature.arity || given.labels_size() != signature.arity)
        throw BadInput("a call of " + given.op() + " has the wrong number of arguments");
    SecretCall call{*op, signature.arity, {}, {}};
    for (int i = 0; i < signature.arity; i++) {
        auto type = static_cast<Type>(signature.arguments[i]);
        call.columns[i] = &columns.find(type, given.labels(i));
        call.values[i] = given.values(i);
        if (!is_valid(type, call.values[i]))
            throw BadInput("a call of " + given.op() + " holds a value of another type");
    }
    return call;
}

messages::ArgumentFate argument_fate(const CallGroup &group, size_t argument) {
    messages::ArgumentFate fate;
    uint8_t level = group.levels.level[argument];
    fate.set_rule(Bytes(group.columns[argument]->rule->name(level)));
    fate.set_level(level);
    fate.set_allowed(group.levels.is_allowed(argument));
    if (!group.released()) return fate;
    const Figure &figure = group.checked->verdict.figures[argument];
    fate.set_stand_in(group.checked->verdict.stand_in.values[argument]);
    fate.set_marks(group.checked->marks[argument]);
    for (uint32_t at = 0; at < figure.pinned.size(); at++)
        if (figure.pinned[at]) fate.add_pinned_bytes(at);
    fate.set_rule_bits(figure.rule_bits);
    fate.set_path_bits(figure.path_bits);
    fate.set_candidate_bits(figure.candidate_bits);
    fate.set_precision(to_message(figure.precision));
    return fate;
}

messages::CallFate call_fate(const CallGroup &group) {
    const Verdict &verdict = group.checked->verdict;
    messages::CallFate fate;
    *fate.mutable_outcome() = to_message(group.outcome);
    fate.set_reason(to_message(verdict.reason));
    if (verdict.argument) fate.set_blamed_argument(*verdict.argument);
    fate.set_detail(verdict.detail);
    fate.mutable_blamed_sites()->Add(verdict.sites.begin(), verdict.sites.end());
    for (size_t i = 0; i < group.arity; i++) *fate.add_arguments() = argument_fate(group, i);
    return fate;
}

} // namespace

messages::PlaintextCalls reveal(const messages::ChunkPlace &chunk, const Selection &selection,
                                SelectedCalls &calls) {
    calls.load(chunk);
    messages::PlaintextCalls revealed;
    for (Call call; calls.next(call);) {
        // The call is not run here, so it counts as one on which the reference might disagree.
        if (!selection.has_outcome(call.outcome, true)) continue;
        messages::PlaintextCalls::PlaintextCall &plain = *revealed.add_calls();
        plain.set_position(call.position);
        plain.set_op(Bytes(calls.operator_name(call)));
        for (uint32_t value : call.arguments()) {
            plain.add_labels(calls.column_of(value).label);
            plain.add_values(Bytes(calls.plaintext_of(value)));
        }
    }
    return revealed;
}

messages::CallFates preview(const messages::PlaintextCalls &calls, const Pack &pack, Columns &columns,
                            CallGroups &groups) {
    struct PreviewedCall {
        SecretCall secrets;
        CallGroup *group;
    };
    groups.trim();
    std::vector<PreviewedCall> previewed;
    for (const auto &given : calls.calls()) {
        SecretCall secrets = secrets_of(given, pack, columns);
        CallGroup &group = groups.trace(secrets);
        if (!group.checked) throw BadInput("a tracer that selects outcomes cannot preview calls");
        previewed.push_back({secrets, &group});
    }
    resolve_fallbacks(groups, previewed, [](const PreviewedCall &call) { return call.secrets; });
    messages::CallFates fates;
    for (const PreviewedCall &call : previewed) *fates.add_calls() = call_fate(*call.group);
    return fates;
}

} // namespace opr
