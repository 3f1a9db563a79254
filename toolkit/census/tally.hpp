// The groups that one pass over the log counts: those whose keys hash into one slice of all hashes.
//
// The first slice is the whole. When the groups outgrow their memory, the slice is halved and the other
// half is forgotten, to be counted from the start by a later pass. So each group that is left at the end of a
// pass has seen all of its calls, and its counts do not depend on their order or on the slices.
#pragma once

#include <deque>
#include <functional>

#include "census/crowds.hpp"
#include "footprint/verdict.hpp"
#include "tracer/group_key.hpp"

namespace opr {

// Calls with the same columns and the same footprint.
struct CountedGroup {
    CountedGroup(const SecretCall &call, const Levels &at_levels, const Observation &seen, CrowdRules &rules,
                 CountedGroup *moved_from);

    uint32_t op;
    uint8_t arity;
    std::array<const RuledColumn *, OPR_MAX_ARGUMENTS> columns{};
    Levels levels;
    Outcome outcome;
    bool disagree;
    // The withheld group from which a fallback or `allow` brought these calls, if any did.
    CountedGroup *origin;

    uint64_t calls = 0;
    Crowd crowd;
    bool has_crowd = false;
    // The arguments that need no crowd, and of which `allow` lists some call's value.
    std::bitset<OPR_MAX_ARGUMENTS> allowable;

    // These are copied from the verdict, which only a group with a crowd gets.
    Reason reason = Reason::Released;
    std::optional<uint8_t> blamed;
    bool of_mask = false;

    // Whether it was withheld, and a fallback or `allow` could still release some of its calls.
    bool has_another_chance() const;
};

// A group's key. It does not own its bytes.
struct HashedKey {
    explicit HashedKey(const Bytes &key) : bytes(key), hash(GroupKey::Hash()(key)) {}

    View bytes;
    uint64_t hash;
};

// Both ends are included.
struct Slice {
    uint64_t first = 0, last = UINT64_MAX;

    bool holds(uint64_t hash) const { return first <= hash && hash <= last; }
};

class Tally {
public:
    Tally(Slice slice, size_t memory) : slice_(slice), memory_(memory) { rebuild_index(); }

    bool wants(const HashedKey &key) const { return slice_.holds(key.hash); }
    // Null if there is no such group. A group stays where it is until the next shrink() or sweep().
    CountedGroup *find(const HashedKey &key);
    CountedGroup &add(const HashedKey &key, CountedGroup group);
    // Counts the call's values towards the crowd of its group.
    void count_values(CountedGroup &group, const SecretCall &call, const CrowdRules &rules);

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
        uint64_t hash;
        Bytes key;
        CountedGroup group;
    };
    // A place in the index. It repeats the hash, so that looking for a new key reads no row.
    struct Place {
        uint64_t hash = 0;
        Row *row = nullptr;
    };

    static size_t bytes_of(const Row &row);
    void put_in_index(Row &row);
    void rebuild_index();

    Slice slice_;
    size_t memory_, held_bytes_ = 0;
    // In a log of texts most keys are new, and std::unordered_map then takes longer than the operators do.
    // So the rows lie in the order in which they came, and an open-addressed index points to them.
    std::deque<Row> rows_;
    std::vector<Place> index_; // Its size is a power of two, and it is at most half full.
};

} // namespace opr
