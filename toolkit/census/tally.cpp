#include "census/tally.hpp"

#include <algorithm>
#include <bit>

namespace opr {
namespace {

// What the index and the allocator add to each row.
constexpr size_t kOverheadOfRow = 160;
constexpr size_t kSmallestIndex = 64;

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

size_t Tally::bytes_of(const Row &row) {
    return sizeof row + kOverheadOfRow + row.key.size() + row.group.crowd.held_bytes();
}

CountedGroup *Tally::find(const HashedKey &key) {
    size_t last = index_.size() - 1;
    for (size_t at = key.hash & last; index_[at].row; at = (at + 1) & last)
        if (index_[at].hash == key.hash && index_[at].row->key == key.bytes) return &index_[at].row->group;
    return nullptr;
}

CountedGroup &Tally::add(const HashedKey &key, CountedGroup group) {
    Row &row = rows_.emplace_back(Row{key.hash, Bytes(key.bytes), std::move(group)});
    held_bytes_ += bytes_of(row);
    if (2 * rows_.size() > index_.size())
        rebuild_index();
    else
        put_in_index(row);
    return row.group;
}

void Tally::put_in_index(Row &row) {
    size_t last = index_.size() - 1, at = row.hash & last;
    while (index_[at].row) at = (at + 1) & last;
    index_[at] = {row.hash, &row};
}

void Tally::rebuild_index() {
    index_.assign(std::bit_ceil(std::max(kSmallestIndex, 4 * rows_.size())), {});
    for (Row &row : rows_) put_in_index(row);
}

void Tally::sweep(const std::function<bool(const CountedGroup &)> &is_done) {
    std::erase_if(rows_, [&](const Row &row) { return is_done(row.group); });
    rebuild_index();
}

void Tally::count_values(CountedGroup &group, const SecretCall &call, const CrowdRules &rules) {
    held_bytes_ -= group.crowd.held_bytes();
    group.crowd.add(call, rules);
    held_bytes_ += group.crowd.held_bytes();
}

void Tally::shrink() {
    while (is_too_large() && slice_.first < slice_.last) {
        slice_.last = slice_.first + (slice_.last - slice_.first) / 2;
        std::erase_if(rows_, [&](const Row &row) {
            if (slice_.holds(row.hash)) return false;
            held_bytes_ -= bytes_of(row);
            return true;
        });
    }
    rebuild_index();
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
