#include "tracer/groups.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace opr {
namespace {

// These bound a tracer's memory: for its groups and verdicts, and for footprints that wait to be solved.
constexpr size_t kMostHeldBytes = 128 << 20, kMostWaitingBytes = 16 << 20;
// What the hash table and the allocator add to each group.
constexpr size_t kOverheadOfGroup = 96;
// A longer path stands in a key as its digest, which is slower to make but keeps the key small.
constexpr size_t kLongestPathInKey = 256;

// The start of a group's key. It is copied as raw bytes, so it must have no hidden padding.
struct KeyHead {
    uint32_t op, columns[OPR_MAX_ARGUMENTS];
    Levels levels;
    uint8_t disagree, padding[2];
};
static_assert(std::has_unique_object_representations_v<KeyHead>);

void write_path_and_outcome(Writer &key, const Trace &trace) {
    const Path &path = trace.path;
    const Outcome &outcome = trace.outcome;
    // The small fields share two words, so that one append writes them all.
    uint64_t words[] = {path.decisions << 24 | outcome.status << 16 | outcome.fault << 8 |
                            static_cast<uint8_t>(outcome.plain),
                        path.pins.size() << 32 | outcome.site};
    key.raw({reinterpret_cast<const char *>(words), sizeof words});
    if (path.bits.size() + path.pins.size() > kLongestPathInKey)
        key.raw(sha256({path.bits, path.pins}).view());
    else
        key.raw(path.bits).raw(path.pins);
}

} // namespace

size_t CallGroups::KeyHash::operator()(const Bytes &key) const { return XXH3_64bits(key.data(), key.size()); }

CallGroup &CallGroups::trace(const SecretCall &call, const Levels &levels) {
    if (verdicts_.waiting_bytes() > kMostWaitingBytes) verdicts_.settle();
    Observation seen = verifier_.run(call.op, call.arguments());
    KeyHead head{call.op, {}, levels, seen.disagree, {}};
    for (size_t i = 0; i < call.arity; i++) head.columns[i] = call.columns[i]->number;
    key_.clear();
    Writer key(key_);
    key.fixed(head);
    write_path_and_outcome(key, seen.trace);
    if (seen.reference) write_path_and_outcome(key, *seen.reference);
    KeptPlace places[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < call.arity; i++) {
        size_t start = key_.size();
        call.columns[i]->rule->keep(levels.level[i], call.values[i], key_);
        places[i] = {start, key_.size() - start};
        key.number(places[i].size);
        if (levels.is_allowed(i)) key.raw(sha256({call.values[i]}).view());
    }
    auto known = groups_.find(key_);
    return known != groups_.end() ? known->second : add(call, levels, seen, places);
}

CallGroup &CallGroups::add(const SecretCall &call, const Levels &levels, const Observation &seen,
                           std::span<const KeptPlace> places) {
    CallGroup group{call.op, call.arity, {}, levels, seen.trace.outcome, nullptr};
    std::copy_n(call.columns, call.arity, group.columns);
    if (selection_.has_outcome(seen.trace.outcome, seen.disagree)) {
        View kept[OPR_MAX_ARGUMENTS];
        for (size_t i = 0; i < call.arity; i++) kept[i] = View(key_).substr(places[i].start, places[i].size);
        group.checked = &verdicts_.ask(make_footprint(call, levels, seen, kept));
    }
    held_bytes_ += sizeof group + kOverheadOfGroup + key_.size();
    return groups_.emplace(key_, group).first->second;
}

void CallGroups::trim() {
    if (held_bytes_ + verdicts_.held_bytes() < kMostHeldBytes) return;
    groups_.clear();
    verdicts_.forget();
    held_bytes_ = 0;
}

} // namespace opr
