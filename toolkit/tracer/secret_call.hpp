// A call with its plaintexts, and the step from it to a footprint, after which no secret is seen.
#pragma once

#include <bitset>

#include "tracer/columns.hpp"
#include "verifier/verifier.hpp"

namespace opr {

struct SecretCall {
    uint32_t op; // Into the pack's operators.
    uint8_t arity;
    const RuledColumn *columns[OPR_MAX_ARGUMENTS];
    View values[OPR_MAX_ARGUMENTS];

    std::span<const View> arguments() const { return {values, arity}; }
    bool fits(const opr_signature &signature) const;
    // The arguments that are stored in rows or computed from them, as opposed to a query's constants.
    std::bitset<OPR_MAX_ARGUMENTS> from_rows() const;
};

// How far each argument's rule has had to give way. Level 0 is the rule, and each further one a fallback.
struct Levels {
    uint8_t level[OPR_MAX_ARGUMENTS] = {};
    uint8_t allowed = 0; // A bit for each argument that is shown as it is, because `allow` lists its value.

    bool is_allowed(size_t argument) const { return allowed >> argument & 1; }
    void allow(size_t argument) { allowed |= static_cast<uint8_t>(1 << argument); }
};

// `seen` is what the call did. The footprint's paths are views of it, so they last until the next run.
Footprint make_footprint(const SecretCall &call, const Levels &levels, const Observation &seen);
// Its parts. `kept` is what the rule of the argument `at` keeps.
Footprint footprint_without_arguments(uint32_t op, const Observation &seen);
Guidance guidance_of(const SecretCall &call, const Levels &levels, size_t at, View kept);

} // namespace opr
