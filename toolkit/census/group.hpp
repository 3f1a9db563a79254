// What the census keeps of the calls that have the same columns and the same footprint. A log of texts has
// nearly as many groups as calls, so a group is small, and points to all that it shares with others.
#pragma once

#include "census/crowds.hpp"
#include "footprint/verdict.hpp"

namespace opr {

// All of a group but its path and what the rules keep.
struct GroupKind {
    GroupKind(const SecretCall &call, const Levels &at_levels, const Observation &seen);
    bool operator<(const GroupKind &other) const;

    uint32_t op;
    uint8_t arity;
    std::array<const RuledColumn *, OPR_MAX_ARGUMENTS> columns{};
    Levels levels;
    Outcome outcome;
    bool disagree;
    // It follows from the columns, and so takes no part in the order.
    MinCrowds min_crowds{};
};

struct CountedGroup {
    const GroupKind *kind;
    // The withheld group from which a fallback or `allow` brought these calls, if any did.
    CountedGroup *origin;

    uint64_t calls = 0;
    Crowd crowd{};
    bool has_crowd = false;
    // A bit for each argument that needs no crowd, and of which `allow` lists some call's value.
    uint8_t allowable = 0;

    // These are copied from the verdict, which only a group with a crowd gets.
    Reason reason = Reason::Released;
    std::optional<uint8_t> blamed{};
    bool of_mask = false;

    // Whether it was withheld, and a fallback or `allow` could still release some of its calls.
    bool has_another_chance() const;
};

} // namespace opr
