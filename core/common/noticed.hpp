// The faults that a pack only notices: the call ends with the status and result that it would have had
// anyway.
#pragma once

#include "common/pack.hpp"

namespace opr {

inline bool is_noticed(uint8_t fault) {
    return fault == OPR_OVERLAPPING_COPY || fault == OPR_UNINITIALIZED_MEMORY;
}

// The first release did not check for these, so what it recorded stands for the same call with either of
// them.
inline Outcome without_noticed_fault(Outcome outcome) {
    if (!is_noticed(outcome.fault)) return outcome;
    return {.status = outcome.status, .plain = outcome.plain};
}

} // namespace opr
