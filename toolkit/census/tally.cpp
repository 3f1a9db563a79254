#include "census/tally.hpp"

#include <algorithm>
#include <bit>

namespace opr {
namespace {

// What the index and the allocator add to each row, at most.
constexpr size_t kOverheadOfRow = 64;
constexpr size_t kSmallestIndex = 64;

// The lowest bits of an id choose its place, so the tag is taken from other ones.
uint32_t tag_of(GroupId id) { return static_cast<uint32_t>(id.low >> 32); }

} // namespace

size_t Tally::bytes_of(const Row &row) { return sizeof row + kOverheadOfRow + row.group.crowd.held_bytes(); }

CountedGroup *Tally::find(GroupId id) {
    size_t last = index_.size() - 1;
    for (size_t at = id.low & last; index_[at].row != 0; at = (at + 1) & last) {
        if (index_[at].tag != tag_of(id)) continue;
        if (Row &row = rows_[index_[at].row - 1]; row.id == id) return &row.group;
    }
    return nullptr;
}

CountedGroup &Tally::add(GroupId id, CountedGroup group) {
    Row &row = rows_.emplace_back(Row{id, std::move(group)});
    held_bytes_ += bytes_of(row);
    if (2 * rows_.size() > index_.size())
        rebuild_index();
    else
        put_in_index(rows_.size() - 1);
    return row.group;
}

void Tally::put_in_index(size_t row) {
    GroupId id = rows_[row].id;
    size_t last = index_.size() - 1, at = id.low & last;
    while (index_[at].row != 0) at = (at + 1) & last;
    index_[at] = {tag_of(id), static_cast<uint32_t>(row + 1)};
}

void Tally::rebuild_index() {
    index_.assign(std::bit_ceil(std::max(kSmallestIndex, 2 * rows_.size() + 1)), {});
    for (size_t row = 0; row < rows_.size(); row++) put_in_index(row);
}

void Tally::sweep(const std::function<bool(const CountedGroup &)> &is_done) {
    std::erase_if(rows_, [&](const Row &row) { return is_done(row.group); });
    rebuild_index();
}

void Tally::count_values(CountedGroup &group, const SecretCall &call, const CensusHash &hash) {
    held_bytes_ -= group.crowd.held_bytes();
    group.crowd.add(call, group.kind->min_crowds, hash);
    held_bytes_ += group.crowd.held_bytes();
}

void Tally::shrink() {
    while (is_too_large() && slice_.first < slice_.last) {
        slice_.last = slice_.first + (slice_.last - slice_.first) / 2;
        std::erase_if(rows_, [&](const Row &row) {
            if (slice_.holds(row.id)) return false;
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
