#include "tracer/anonymizer.hpp"

#include <algorithm>

#include "anonymized/chunk.hpp"
#include "tracer/fallbacks.hpp"
#include "tracer/pseudonyms.hpp"

namespace opr {

anonymized::Entry entry_of(const Pack &pack, const CallGroup &released) {
    const CheckedVerdict &checked = *released.checked;
    anonymized::Entry entry{
        pack.operators()[released.op].name, {}, checked.behaviour, checked.reference, checked.disagree};
    for (size_t i = 0; i < released.arity; i++) {
        const RuledColumn &column = *released.columns[i];
        entry.arguments.push_back({column.type, checked.verdict.stand_in.values[i], column.label,
                                   column.rule->name(released.levels.level[i]), checked.marks[i]});
    }
    return entry;
}

messages::FinishedChunk ChunkAnonymizer::anonymize(const messages::TracerRequest::Anonymize &request) {
    groups_.trim();
    calls_.load(request.chunk());
    FigureCounter figures(pack_);
    group_calls(request.skip_fatal_calls(), figures);
    resolve_fallbacks(groups_, grouped_, [&](const GroupedCall &call) {
        return calls_.secrets_of(call.group->op, {call.values, call.group->arity});
    });
    messages::FinishedChunk finished;
    write_calls(finished, figures);
    finished.mutable_figures()->MergeFrom(std::move(figures).finish());
    return finished;
}

CallGroup *ChunkAnonymizer::trace_recorded(const Call &call) {
    std::optional<SecretCall> secrets = calls_.runnable(call);
    if (!secrets) return nullptr;
    CallGroup &group = groups_.trace(*secrets);
    return !same_pack_ || ends_as_recorded(group.outcome, call.outcome) ? &group : nullptr;
}

void ChunkAnonymizer::group_calls(bool skip_fatal_calls, FigureCounter &figures) {
    grouped_.clear();
    for (Call call; calls_.next(call);) {
        CallGroup *group = skip_fatal_calls && was_fatal(call.outcome) ? nullptr : trace_recorded(call);
        if (!group) {
            if (selection_.has_outcome(call.outcome, false))
                figures.add_unreproduced(calls_.operator_name(call));
        } else if (group->checked) {
            GroupedCall &grouped = grouped_.emplace_back(GroupedCall{call.position, group, {}});
            std::copy_n(call.values, OPR_MAX_ARGUMENTS, grouped.values);
        }
    }
}

void ChunkAnonymizer::count(const GroupedCall &call) {
    CallGroup &group = *call.group;
    const CheckedVerdict &checked = *group.checked;
    const Verdict &verdict = checked.verdict;
    group.counts.calls++;
    if (checked.is_public.none() && verdict.released()) return;
    auto secret = [&](size_t argument) { return calls_.plaintext_of(call.values[argument]); };
    if (size_t blamed = verdict.argument.value_or(OPR_MAX_ARGUMENTS);
        blamed < group.arity && !verdict.of_mask)
        group.counts.at_boundary += is_boundary(group.columns[blamed]->type, secret(blamed));
    // Only a plaintext result tells anybody that two arguments were equal.
    if (!is_plain_result(static_cast<Type>(pack_.operators()[group.op].result))) return;
    for (size_t hidden = 0; hidden < group.arity; hidden++) {
        if (checked.is_public[hidden]) continue;
        bool equal = false;
        for (size_t shown = 0; shown < group.arity; shown++)
            equal |= checked.is_public[shown] && group.columns[shown]->type == group.columns[hidden]->type &&
                     secret(shown) == secret(hidden);
        group.counts.equal_to_public[hidden] += equal;
    }
}

void ChunkAnonymizer::write_calls(messages::FinishedChunk &finished, FigureCounter &figures) {
    anonymized::ChunkBuilder builder;
    std::vector<CallGroup *> used;
    auto finish_chunk = [&] {
        finished.add_chunks(builder.finish());
        for (CallGroup *group : used) group->entry.reset();
    };
    for (const GroupedCall &call : grouped_) {
        CallGroup &group = *call.group;
        if (group.counts.calls == 0) used.push_back(&group);
        count(call);
        if (!group.released()) continue;
        if (!group.entry) {
            group.entry = builder.add_entry(entry_of(pack_, group).serialize());
            list_pseudonyms(group, calls_.secrets_of(group.op, {call.values, group.arity}),
                            *finished.mutable_figures());
        }
        builder.add_call(call.position, *group.entry);
        if (builder.full()) finish_chunk();
    }
    finish_chunk();
    for (CallGroup *group : used) {
        figures.add(*group);
        group->counts = {};
    }
}

} // namespace opr
