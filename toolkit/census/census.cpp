#include "census/census.hpp"

#include "tracer/anonymizer.hpp"
#include "tracer/fallbacks.hpp"

namespace opr {
namespace {

// These bound the memory for footprints that wait to be solved, and for their verdicts.
constexpr size_t kMostWaitingBytes = 16 << 20, kMostWaiting = 32'768;

} // namespace

messages::CensusFigures Census::take(const Progress &progress) {
    count_all_slices(progress);
    messages::CensusFigures figures = fates_.figures();
    figures.set_passes(passes_);
    figures.set_cache_trouble(verdicts_.cache().trouble());
    figures.set_cache_damaged(verdicts_.cache().damaged());
    return figures;
}

void Census::count_all_slices(const Progress &progress) {
    for (std::optional<Slice> slice = Slice{}; slice;) {
        Tally tally(*slice, order_.memory());
        read_log(tally, progress);
        slice = tally.next_slice();
        tally.sweep([&](const CountedGroup &group) {
            if (group.origin) group.origin->calls -= group.calls;
            if (group.has_another_chance()) return false;
            fates_.add(group);
            return true;
        });
        if (tally.empty()) continue;
        withheld_.push_back(&tally);
        count_all_slices(progress);
        withheld_.pop_back();
        tally.sweep([&](const CountedGroup &group) {
            fates_.add(group);
            return true;
        });
    }
}

void Census::read_log(Tally &tally, const Progress &progress) {
    passes_++;
    uint64_t calls_read = 0;
    for (const messages::ChunkPlace &place : order_.chunks()) {
        calls_.load(place);
        for (Call call; calls_.next(call); calls_read++) {
            visit(call, tally);
            if (tally.is_too_large()) {
                settle();
                tally.shrink();
            } else if (asked_.size() >= kMostWaiting || verdicts_.waiting_bytes() > kMostWaitingBytes) {
                settle();
            }
        }
        progress(calls_read);
    }
    settle();
}

void Census::visit(const Call &call, Tally &tally) {
    bool is_skipped = order_.skip_fatal_calls() && was_fatal(call.outcome);
    if (std::optional<SecretCall> secrets = is_skipped ? std::nullopt : calls_.runnable(call)) {
        Observation seen = verifier_.run(secrets->op, secrets->arguments());
        if (!order_.tracing().same_pack() || ends_as_recorded(seen.trace.outcome, call.outcome)) {
            if (selection_.has_outcome(seen.trace.outcome, seen.disagree)) count(*secrets, seen, tally);
            return;
        }
    }
    if (passes_ == 1 && selection_.has_outcome(call.outcome, false))
        fates_.add_unreproduced(calls_.operator_name(call), call.outcome);
}

void Census::count(const SecretCall &call, const Observation &seen, Tally &tally) {
    Levels levels;
    CountedGroup *origin = nullptr;
    for (Tally *withheld : withheld_) {
        origin = withheld->find(hash_.of_group(key_.make(call, levels, seen)));
        if (!origin) return;
        Verdict verdict = Verdict::withheld(origin->reason, origin->blamed);
        verdict.of_mask = origin->of_mask;
        std::optional<Levels> next = next_levels(call, levels, verdict);
        if (!next) return;
        levels = *next;
    }

    GroupId id = hash_.of_group(key_.make(call, levels, seen));
    if (!tally.wants(id)) return;
    CountedGroup *group = tally.find(id);
    if (!group) group = &tally.add(id, CountedGroup{&kind_of(call, levels, seen), origin});
    group->calls++;
    const MinCrowds &needed = group->kind->min_crowds;
    // An allowed value is alone on its footprint, so `allow` helps only where one value is crowd enough.
    for (size_t at = 0; at < call.arity; at++)
        if (needed[at] == 1 && call.columns[at]->rule->allows(call.values[at]))
            group->allowable |= static_cast<uint8_t>(1 << at);
    if (group->has_crowd) return;
    tally.count_values(*group, call, hash_);
    group->has_crowd = !group->crowd.lacking(needed);
    if (group->has_crowd) asked_.push_back({group, &verdicts_.ask(key_.footprint(call, levels, seen))});
}

const GroupKind &Census::kind_of(const SecretCall &call, const Levels &levels, const Observation &seen) {
    GroupKind kind(call, levels, seen);
    if (auto known = kinds_.find(kind); known != kinds_.end()) return *known;
    kind.min_crowds = min_crowds_of(call, order_);
    return *kinds_.insert(kind).first;
}

void Census::settle() {
    verdicts_.settle();
    for (auto [group, checked] : asked_) {
        const Verdict &verdict = checked->verdict;
        group->reason = verdict.reason;
        group->blamed = verdict.argument;
        group->of_mask = verdict.of_mask;
        if (!verdict.released()) continue;
        const GroupKind &kind = *group->kind;
        CallGroup released{kind.op, kind.arity, {}, kind.levels, kind.outcome, checked};
        std::ranges::copy(kind.columns, released.columns);
        published_.add(entry_of(verifier_.pack(), released));
    }
    asked_.clear();
    verdicts_.forget();
}

} // namespace opr
