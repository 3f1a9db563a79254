// When two calls count as having the same outcome.
#pragma once

#include "hunt/symptom.hpp"

namespace opr {

// The outcome without a site that says nothing of the cause, such as a hang's.
inline Outcome ending_of(Outcome outcome) {
    if (std::optional<Symptom> fault = symptom_of(outcome, {})) outcome.site = fault->site;
    return outcome;
}

} // namespace opr
