#include "hunt/symptom.hpp"

#include "opreplay_runtime/messages/symptom.pb.h"

namespace opr {
namespace {

// A budget runs out at whichever decision comes next, so the place says nothing of the cause.
bool has_own_site(uint8_t fault) { return fault != OPR_HANG && fault != OPR_STACK_OVERFLOW; }

} // namespace

bool Symptom::fits(const Outcome &outcome) const {
    if (plain && outcome.plain != *plain) return false;
    switch (kind) {
    case Kind::Fault: return is(symptom_of(outcome, {}));
    case Kind::Status: return !outcome.fault && outcome.status == code;
    case Kind::WrongResult: return can_be_judged(outcome) && outcome.status == 0;
    default: return can_be_judged(outcome);
    }
}

Symptom Symptom::from(const messages::Symptom &message) {
    return {static_cast<Kind>(message.kind()), static_cast<uint8_t>(message.code()),
            message.has_site() ? message.site() : OPR_NO_SITE,
            message.has_plain() ? std::optional(static_cast<int8_t>(message.plain())) : std::nullopt};
}

void Symptom::describe(View op, messages::Symptom &message) const {
    message.set_op(std::string(op));
    message.set_kind(static_cast<messages::Symptom::Kind>(kind));
    message.set_code(code);
    if (site != OPR_NO_SITE) message.set_site(site);
}

std::optional<Symptom> symptom_of(const Outcome &outcome, const CountedStatuses &counted) {
    if (outcome.fault)
        return Symptom{Symptom::Kind::Fault, outcome.fault,
                       has_own_site(outcome.fault) ? outcome.site : OPR_NO_SITE};
    if (counted[outcome.status]) return Symptom{Symptom::Kind::Status, outcome.status};
    return std::nullopt;
}

std::optional<Symptom> disagreement(Type type, const Outcome &outcome, View result, const Opinion &opinion) {
    if (outcome.status != opinion.status) return Symptom{Symptom::Kind::WrongStatus};
    if (outcome.status != 0 || result == opinion.result) return std::nullopt;
    // All NaNs have one rank.
    if (is_float(type) && rank_of(type, result) == rank_of(type, opinion.result)) return std::nullopt;
    return Symptom{Symptom::Kind::WrongResult};
}

} // namespace opr
