// A program that includes this links opr_messages_outcome.
#pragma once

#include "common/pack.hpp"
#include "opreplay_runtime/messages/outcome.pb.h"

namespace opr {

inline messages::CallOutcome to_message(const Outcome &outcome) {
    messages::CallOutcome message;
    message.set_status(outcome.status);
    message.set_fault(outcome.fault);
    message.set_plain(outcome.plain);
    if (outcome.site != OPR_NO_SITE) message.set_site(outcome.site);
    return message;
}

} // namespace opr
