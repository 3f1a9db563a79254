// Traces calls and sorts them into groups: calls with the same columns and the same footprint.
//
// This is the hot loop. For most calls it costs one native run and one lookup; a Footprint is made only for a
// group that is new.
#pragma once

#include "selection/selection.hpp"
#include "tracer/group_key.hpp"
#include "tracer/verdicts.hpp"

namespace opr {

// What a group's calls in the current chunk add up to.
struct GroupCounts {
    uint32_t calls = 0;
    // Withheld calls whose blamed argument is a boundary value.
    uint32_t at_boundary = 0;
    // For each argument, the calls whose plaintext result showed that it equals a public argument.
    uint32_t equal_to_public[OPR_MAX_ARGUMENTS] = {};
};

struct CallGroup {
    uint32_t op;
    uint8_t arity;
    const RuledColumn *columns[OPR_MAX_ARGUMENTS];
    Levels levels;
    Outcome outcome;
    CheckedVerdict *checked; // Null if the outcome is not selected.
    std::bitset<OPR_MAX_ARGUMENTS> from_rows{};
    FootprintHashes hashes{};

    GroupCounts counts{};
    std::optional<uint32_t> entry{}; // Its number in the anonymized chunk that is being built.

    bool released() const { return checked->verdict.released(); }
};

class CallGroups {
public:
    CallGroups(const Verifier &verifier, VerdictStore &verdicts, const Selection &selection)
        : verifier_(verifier), verdicts_(verdicts), selection_(selection) {}

    // Runs the call. Its group lasts until the next trim(), and has its verdict after the next settle().
    CallGroup &trace(const SecretCall &call, const Levels &levels = {});
    // Runs the call only to tell which group it would join. No verdict is asked for.
    struct Identity {
        Outcome outcome;
        bool is_selected;
        FootprintHashes hashes;
    };
    Identity identify(const SecretCall &call);
    void settle() { verdicts_.settle(); }
    // Forgets all groups and verdicts, if they have come to take too much memory.
    void trim();

private:
    CallGroup &add(const SecretCall &call, const Levels &levels, const Observation &seen, const Bytes &key);

    const Verifier &verifier_;
    VerdictStore &verdicts_;
    const Selection &selection_;
    std::unordered_map<Bytes, CallGroup, GroupKey::Hash> groups_;
    GroupKey key_;
    size_t held_bytes_ = 0;
};

} // namespace opr
