// Runs arguments natively, in the pack and its reference, and judges stand-ins by what really happens.
#pragma once

#include "footprint/footprint.hpp"
#include "terms/terms.hpp"

namespace opr {

// Its views last until the Verifier runs again.
struct Observation {
    Trace trace;
    std::optional<Trace> reference; // Absent if the reference pack lacks the operator.
    bool disagree = false;

    bool fits(const Footprint &footprint) const;
};

class Verifier {
public:
    // An operator in both packs must have the same types in each.
    explicit Verifier(Pack pack, std::optional<Pack> reference = std::nullopt);
    // Loads the packs from their folders. An empty `reference` means none.
    Verifier(const std::string &pack, const std::string &reference);

    const Pack &pack() const { return pack_; }
    const Pack *reference() const { return reference_ ? &*reference_ : nullptr; }
    std::optional<uint32_t> twin(uint32_t op) const { return twins_[op]; }

    Observation run(uint32_t op, std::span<const View> arguments) const;
    Observation run(uint32_t op, const StandIn &stand_in) const;
    // What the stand-in does, if it is well formed, obeys the rules and has the footprint's paths and
    // outcomes.
    std::optional<Observation> verify(const Footprint &footprint, const StandIn &stand_in) const;

private:
    Pack pack_;
    std::optional<Pack> reference_;
    std::vector<std::optional<uint32_t>> twins_;
};

// A domain's custom formula, as conditions on a number's term or a text's bytes.
std::vector<Term> formula_of(Terms &terms, Type type, const Domain &domain, std::span<const Term> value);
// Domain::contains, and the formula too.
bool lies_in(Type type, const Domain &domain, View value);
// The domain that a verified stand-in's value was taken from.
const Domain *domain_of(Type type, const Guidance &guidance, View value);

} // namespace opr
