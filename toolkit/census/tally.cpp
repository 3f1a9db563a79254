#include "census/tally.hpp"

#include <algorithm>

namespace opr {
namespace {

// What the hash table and the allocator add to each group.
constexpr size_t kOverheadOfGroup = 96;

size_t bytes_of(const Bytes &key, const CountedGroup &group) {
    return sizeof group + kOverheadOfGroup + key.size() + group.crowd.held_bytes();
}

} // namespace

CountedGroup::CountedGroup(const SecretCall &call, const Levels &at_levels, const Observation &seen,
                           CrowdRules &rules, CountedGroup *moved_from)
    : op(call.op), arity(call.arity), levels(at_levels), outcome(seen.trace.outcome), disagree(seen.disagree),
      origin(moved_from), crowd(call, rules) {
    std::copy_n(call.columns, call.arity, columns.begin());
}

bool CountedGroup::has_another_chance() const {
    if (reason == Reason::Released || !blamed || *blamed >= arity) return false;
    if (!of_mask) return allowable[*blamed] && !levels.is_allowed(*blamed);
    for (size_t at = 0; at < arity; at++)
        if (!levels.is_allowed(at) && levels.level[at] + 1u < columns[at]->rule->levels()) return true;
    return false;
}

bool Slice::holds(const Bytes &key) const {
    if (first == 0 && last == UINT64_MAX) return true;
    uint64_t hash = GroupKey::Hash()(key);
    return first <= hash && hash <= last;
}

CountedGroup *Tally::find(const Bytes &key) {
    auto known = groups_.find(key);
    return known == groups_.end() ? nullptr : &known->second;
}

CountedGroup &Tally::add(const Bytes &key, CountedGroup group) {
    held_bytes_ += bytes_of(key, group);
    return groups_.emplace(key, std::move(group)).first->second;
}

void Tally::count_values(CountedGroup &group, const SecretCall &call, const CrowdRules &rules) {
    held_bytes_ -= group.crowd.held_bytes();
    group.crowd.add(call, rules);
    held_bytes_ += group.crowd.held_bytes();
}

void Tally::shrink() {
    while (is_too_large() && slice_.first < slice_.last) {
        slice_.last = slice_.first + (slice_.last - slice_.first) / 2;
        std::erase_if(groups_, [&](const auto &each) {
            if (slice_.holds(each.first)) return false;
            held_bytes_ -= bytes_of(each.first, each.second);
            return true;
        });
    }
}

std::optional<Slice> Tally::next_slice() const {
    if (slice_.last == UINT64_MAX) return std::nullopt;
    uint64_t first = slice_.last + 1, width = slice_.last - slice_.first;
    // One huge group can make a slice far narrower than the others need, so it may grow again. It is at most
    // half of the whole, so doubling cannot overflow.
    if (held_bytes_ < memory_ / 4) width = 2 * width + 1;
    return Slice{first, first + std::min(width, UINT64_MAX - first)};
}

} // namespace opr
