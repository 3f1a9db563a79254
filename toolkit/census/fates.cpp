#include "census/fates.hpp"

#include "common/outcome_message.hpp"
#include "guesser/ending.hpp"
#include "tracer/figures.hpp"

namespace opr {

void Fates::add(const CountedGroup &group) {
    // All of its calls may have moved on to other groups.
    if (group.calls == 0) return;
    const GroupKind &kind = *group.kind;
    FateKey key{kind.op, kind.columns, std::nullopt, group.crowd.lacking(kind.min_crowds)};
    if (group.has_crowd) {
        key.reason = group.reason;
        key.argument = group.blamed;
    }
    Counts &counts = fates_[key];
    counts.calls += group.calls;
    counts.footprints++;
    add_ending(kind.op, kind.outcome, kind.disagree, key.reason == Reason::Released);
}

void Fates::add_unreproduced(View op, const Outcome &recorded) {
    unreproduced_[std::string(op)]++;
    if (std::optional<uint32_t> in_pack = pack_.find(op)) add_ending(*in_pack, recorded, false, false);
}

void Fates::add_ending(uint32_t op, const Outcome &outcome, bool disagree, bool published) {
    Outcome ending = ending_of(outcome);
    is_published_[{op, ending.status, ending.fault, ending.plain, ending.site, disagree}] |= published;
}

messages::CensusFigures Fates::figures() const {
    messages::CensusFigures figures;
    for (const auto &[key, counts] : fates_) {
        messages::CensusFigures::Fate &fate = *figures.add_fates();
        const opr_signature &signature = pack_.operators()[key.op];
        fate.set_op(signature.name);
        for (size_t at = 0; at < signature.arity; at++) fate.add_labels(key.columns[at]->label);
        if (key.reason) fate.set_reason(to_message(*key.reason));
        if (key.argument && *key.argument < signature.arity) fate.set_argument(*key.argument);
        fate.set_calls(counts.calls);
        fate.set_footprints(counts.footprints);
    }
    for (const auto &[op, calls] : unreproduced_) {
        messages::CensusFigures::Fate &fate = *figures.add_fates();
        fate.set_op(op);
        fate.set_reason(messages::NOT_REPRODUCED);
        fate.set_calls(calls);
    }
    for (const auto &[key, published] : is_published_) {
        messages::CensusFigures::SeenEnding &seen = *figures.add_endings();
        seen.set_published(published);
        messages::Ending &ending = *seen.mutable_ending();
        ending.set_op(pack_.operators()[key.op].name);
        *ending.mutable_outcome() = to_message(Outcome{key.status, key.fault, key.plain, key.site});
        ending.set_disagree(key.disagree);
    }
    return figures;
}

} // namespace opr
