// The groups that one pass over the log counts: those whose ids lie in one slice of all ids.
//
// The first slice is the whole. When the groups outgrow their memory, the slice is halved and the other
// half is forgotten, to be counted from the start by a later pass. So each group that is left at the end of a
// pass has seen all of its calls, and its counts do not depend on their order or on the slices.
#pragma once

#include <deque>
#include <functional>

#include "census/group.hpp"

namespace opr {

// Both ends are included.
struct Slice {
    uint64_t first = 0, last = UINT64_MAX;

    bool holds(GroupId id) const { return first <= id.high && id.high <= last; }
};

class Tally {
public:
    Tally(Slice slice, size_t memory) : slice_(slice), memory_(memory) { rebuild_index(); }

    bool wants(GroupId id) const { return slice_.holds(id); }
    // Null if there is no such group. A group stays where it is until the next shrink() or sweep().
    CountedGroup *find(GroupId id);
    CountedGroup &add(GroupId id, CountedGroup group);
    // Counts the call's values towards the crowd of its group.
    void count_values(CountedGroup &group, const SecretCall &call, const CensusHash &hash);

    bool is_too_large() const { return held_bytes_ > memory_ && rows_.size() > 1; }
    // Halves the slice until the groups fit.
    void shrink();
    // The slice for the next pass. Empty if this was the last.
    std::optional<Slice> next_slice() const;

    // Visits each group, and forgets those for which `is_done` returns true.
    void sweep(const std::function<bool(const CountedGroup &)> &is_done);
    bool empty() const { return rows_.empty(); }

private:
    struct Row {
        GroupId id;
        CountedGroup group;
    };
    // A place in the index. It repeats a part of the id, so that looking for a new group reads no row.
    struct Place {
        uint32_t tag = 0;
        uint32_t row = 0; // Counted from 1. A free place has 0.
    };

    static size_t bytes_of(const Row &row);
    void put_in_index(size_t row);
    void rebuild_index();

    Slice slice_;
    size_t memory_, held_bytes_ = 0;
    // In a log of texts most groups are new, and std::unordered_map then takes longer than the operators do.
    // So the rows lie in the order in which they came, and an open-addressed index points to them.
    std::deque<Row> rows_;
    std::vector<Place> index_; // Its size is a power of two, and it is at most half full.
};

} // namespace opr
