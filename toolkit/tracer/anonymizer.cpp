#include "tracer/anonymizer.hpp"

#include <algorithm>

#include "anonymized/chunk.hpp"
#include "tracer/exposure.hpp"
#include "tracer/fallbacks.hpp"
#include "tracer/pseudonyms.hpp"

namespace opr {
namespace {

// Whether a verdict could move the call to another group.
bool has_fallback(const SecretCall &call) {
    for (size_t i = 0; i < call.arity; i++)
        if (call.columns[i]->rule->levels() > 1 || call.columns[i]->rule->allows(call.values[i])) return true;
    return false;
}

} // namespace

anonymized::Entry entry_of(const Pack &pack, const CallGroup &released) {
    const CheckedVerdict &checked = *released.checked;
    anonymized::Entry entry{
        pack.operators()[released.op].name, {}, checked.behaviour, checked.reference, checked.disagree};
    entry.arguments.reserve(released.arity);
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
    resolve_grouped();
    messages::FinishedChunk finished;
    write_calls(finished, figures);
    finished.mutable_figures()->MergeFrom(std::move(figures).finish());
    return finished;
}

void ChunkAnonymizer::sample(const messages::TracerRequest::Anonymize &request) {
    groups_.trim();
    calls_.load(request.chunk());
    grouped_.clear();
    for (Call call; calls_.next(call);) {
        std::optional<SecretCall> secrets = calls_.runnable(call);
        if (!secrets || (request.skip_fatal_calls() && was_fatal(call.outcome))) continue;
        // Solving is what a saved chunk spares, so only a call whose group depends on it gets a verdict.
        if (!has_fallback(*secrets))
            add_without_verdict(*secrets, call.outcome);
        else if (CallGroup *group = trace_recorded(call); group && group->checked)
            keep(call, *group);
    }
    resolve_grouped();
    for (const GroupedCall &call : grouped_) add_to_samples(call);
}

void ChunkAnonymizer::add_without_verdict(const SecretCall &call, const Outcome &recorded) {
    CallGroups::Identity identity = groups_.identify(call);
    if (!identity.is_selected || (same_pack_ && !ends_as_recorded(identity.outcome, recorded))) return;
    auto from_rows = call.from_rows();
    for (size_t i = 0; i < call.arity; i++)
        if (from_rows[i]) samples_.add(*call.columns[i], call.values[i], identity.hashes[i]);
}

void ChunkAnonymizer::add_to_samples(const GroupedCall &call) {
    const CallGroup &group = *call.group;
    for (size_t i = 0; i < group.arity; i++)
        if (group.from_rows[i])
            samples_.add(*group.columns[i], calls_.plaintext_of(call.values[i]), group.hashes[i]);
}

void ChunkAnonymizer::keep(const Call &call, CallGroup &group) {
    GroupedCall &grouped = grouped_.emplace_back(GroupedCall{call.position, &group, {}});
    std::copy_n(call.values, OPR_MAX_ARGUMENTS, grouped.values);
}

void ChunkAnonymizer::resolve_grouped() {
    resolve_fallbacks(groups_, grouped_, [&](const GroupedCall &call) {
        return calls_.secrets_of(call.group->op, {call.values, call.group->arity});
    });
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
            keep(call, *group);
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
    for (size_t hidden = 0; hidden < group.arity; hidden++) {
        if (checked.is_public[hidden]) continue;
        bool equal = false;
        for (size_t shown = 0; shown < group.arity; shown++)
            equal |= checked.is_public[shown] && group.columns[shown]->type == group.columns[hidden]->type &&
                     secret(shown) == secret(hidden);
        if (equal && shows_equality(pack_.operators()[group.op], group, hidden))
            group.counts.equal_to_public[hidden]++;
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
        add_to_samples(call);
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
