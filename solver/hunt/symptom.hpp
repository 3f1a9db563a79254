// What counts as a failure, and when two failures are the same. The scan of a log and the hunt both use this.
#pragma once

#include <bitset>
#include <compare>

#include "common/noticed.hpp"
#include "common/pack.hpp"

namespace opr {

namespace messages {
class Symptom;
}

// What an oracle says that a call should give.
struct Opinion {
    uint8_t status;
    View result;
};

struct Symptom {
    // As in symptom.proto.
    enum class Kind : uint8_t { Fault, Status, WrongResult, WrongStatus };

    Kind kind;
    uint8_t code = 0;
    uint32_t site = OPR_NO_SITE;
    std::optional<int8_t> plain{};

    auto operator<=>(const Symptom &) const = default;
    bool needs_oracle() const { return kind == Kind::WrongResult || kind == Kind::WrongStatus; }
    bool is_hang() const { return kind == Kind::Fault && code == OPR_HANG; }
    bool is_noticed_fault() const { return kind == Kind::Fault && is_noticed(code); }
    // Whether `other` is this symptom, whatever plaintext result this one asks for.
    bool is(std::optional<Symptom> other) const { return other == Symptom{kind, code, site}; }
    // Whether a call that ends so shows the symptom, or for one that needs an oracle, could.
    bool fits(const Outcome &outcome) const;

    static Symptom from(const messages::Symptom &message);
    void describe(View op, messages::Symptom &message) const;
};

// The error statuses that the owner counts as failures.
using CountedStatuses = std::bitset<256>;

// The symptom that the outcome shows by itself, if any.
std::optional<Symptom> symptom_of(const Outcome &outcome, const CountedStatuses &counted);
// Whether an oracle is asked about a call that ends so. A leak does nothing to the result; any other fault
// may.
inline bool can_be_judged(const Outcome &outcome) { return !outcome.fault || outcome.fault == OPR_LEAK; }
// For a call that can be judged: how it disagrees with the oracle, if it does.
std::optional<Symptom> disagreement(Type type, const Outcome &outcome, View result, const Opinion &opinion);

} // namespace opr
