#include "tracer/groups.hpp"

#include <algorithm>

namespace opr {
namespace {

// These bound a tracer's memory: for its groups and verdicts, and for footprints that wait to be solved.
constexpr size_t kMostHeldBytes = 128 << 20, kMostWaitingBytes = 16 << 20;
// What the hash table and the allocator add to each group.
constexpr size_t kOverheadOfGroup = 96;
// Growing the table visits every group again. So once there are many, it grows at one go to about as many as
// kMostHeldBytes has room for.
constexpr size_t kManyGroups = 1 << 10, kUsualGroups = 1 << 17;

} // namespace

CallGroup &CallGroups::trace(const SecretCall &call, const Levels &levels) {
    if (verdicts_.waiting_bytes() > kMostWaitingBytes) verdicts_.settle();
    Observation seen = verifier_.run(call.op, call.arguments());
    const Bytes &key = key_.make(call, levels, seen);
    auto known = groups_.find(key);
    return known != groups_.end() ? known->second : add(call, levels, seen, key);
}

CallGroups::Identity CallGroups::identify(const SecretCall &call) {
    Observation seen = verifier_.run(call.op, call.arguments());
    key_.make(call, {}, seen);
    return {seen.trace.outcome, selection_.has_outcome(seen.trace.outcome, seen.disagree), key_.hashes(call)};
}

CallGroup &CallGroups::add(const SecretCall &call, const Levels &levels, const Observation &seen,
                           const Bytes &key) {
    CallGroup group{call.op, call.arity, {}, levels, seen.trace.outcome, nullptr};
    std::copy_n(call.columns, call.arity, group.columns);
    group.from_rows = call.from_rows();
    group.hashes = key_.hashes(call);
    if (selection_.has_outcome(seen.trace.outcome, seen.disagree))
        group.checked = &verdicts_.ask(key_.footprint(call, levels, seen));
    if (groups_.size() == kManyGroups) groups_.reserve(kUsualGroups);
    held_bytes_ += sizeof group + kOverheadOfGroup + key.size();
    return groups_.emplace(key, group).first->second;
}

void CallGroups::trim() {
    if (held_bytes_ + verdicts_.held_bytes() < kMostHeldBytes) return;
    groups_.clear();
    verdicts_.forget();
    held_bytes_ = 0;
}

} // namespace opr
