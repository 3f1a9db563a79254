// The groups that one pass over the log counts: those whose keys hash into one slice of all hashes.
//
// The first slice is the whole. When the groups outgrow their memory, the slice is halved and the other
// half is forgotten, to be counted from the start by a later pass. So each group that is left at the end of a
// pass has seen all of its calls, and its counts do not depend on their order or on the slices.
#pragma once

#include <unordered_map>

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

// Both ends are included.
struct Slice {
    uint64_t first = 0, last = UINT64_MAX;

    bool holds(const Bytes &key) const;
};

class Tally {
public:
    Tally(Slice slice, size_t memory) : slice_(slice), memory_(memory) {}

    bool wants(const Bytes &key) const { return slice_.holds(key); }
    // Null if there is no such group.
    CountedGroup *find(const Bytes &key);
    CountedGroup &add(const Bytes &key, CountedGroup group);
    // Counts the call's values towards the crowd of its group.
    void count_values(CountedGroup &group, const SecretCall &call, const CrowdRules &rules);

    bool is_too_large() const { return held_bytes_ > memory_ && groups_.size() > 1; }
    // Halves the slice until the groups fit. Pointers to groups end here.
    void shrink();
    // The slice for the next pass. Empty if this was the last.
    std::optional<Slice> next_slice() const;

    // Visits each group, and forgets those for which `is_done` returns true.
    template <class IsDone> void sweep(IsDone is_done) {
        std::erase_if(groups_, [&](const auto &each) { return is_done(each.second); });
    }
    bool empty() const { return groups_.empty(); }

private:
    Slice slice_;
    size_t memory_, held_bytes_ = 0;
    std::unordered_map<Bytes, CountedGroup, GroupKey::Hash> groups_;
};

} // namespace opr
