// Traces calls and groups them into cases: calls with the same columns and the same footprint.
//
// This is the hot loop, and the last place where a secret is seen. For most calls it costs one native run
// and one lookup; a Footprint is made only for a case that is new.
#pragma once

#include "selection/selection.hpp"
#include "tracer/answers.hpp"
#include "tracer/columns.hpp"

namespace opr {

struct SecretCall {
    uint32_t op;
    uint8_t arity;
    const Column *columns[OPR_MAX_ARGUMENTS];
    View values[OPR_MAX_ARGUMENTS];
};

// How far each argument's rule has had to give way.
struct Levels {
    uint8_t level[OPR_MAX_ARGUMENTS] = {};
    uint8_t allowed = 0; // A bit for each argument that is shown as it is, because `allow` lists its value.

    bool is_allowed(size_t argument) const { return allowed >> argument & 1; }
};

struct Case {
    uint32_t op;
    uint8_t arity;
    const Column *columns[OPR_MAX_ARGUMENTS];
    Levels levels;
    Outcome outcome;
    Answer *answer; // Null if the outcome is not selected.

    // Of the chunk at hand.
    struct Counts {
        uint32_t calls = 0, entry = UINT32_MAX, at_boundary = 0;
        uint32_t equal_to_public[OPR_MAX_ARGUMENTS] = {};
    } counts{};
};

class Cases {
public:
    Cases(const Verifier &verifier, Answers &answers, const Selection &selection)
        : verifier_(verifier), answers_(answers), selection_(selection) {}

    // The case lasts until the next trim(), and its answer is complete once the answers are settled.
    Case &trace(const SecretCall &call, const Levels &levels = {});
    // For a call whose case is withheld: its case under a fallback rule or with an allowed value, if there is
    // one.
    Case *retry(const SecretCall &call, const Case &withheld);
    // Forgets everything, if it has come to take too much memory.
    void trim();

private:
    struct Hash {
        size_t operator()(const Bytes &key) const;
    };
    Case &add(const SecretCall &call, const Levels &levels, const Observation &seen,
              std::span<const size_t> kept_from);

    const Verifier &verifier_;
    Answers &answers_;
    const Selection &selection_;
    std::unordered_map<Bytes, Case, Hash> cases_;
    Bytes key_;
    size_t held_ = 0;
};

} // namespace opr
