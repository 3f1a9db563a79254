// What a call shows about rows to a reader who knows its place in the log.
#pragma once

#include "opreplay_runtime/messages/figures.pb.h"
#include "tracer/groups.hpp"

namespace opr {

// Adds the calls that `group.counts` has to the figures of one column. `argument` is the first from it.
void add_exposure(messages::ColumnExposure &column, const opr_signature &op, const CallGroup &group,
                  size_t argument);

// Whether the group's outcome, or the gap that it leaves, tells that `argument` equals a public argument
// when it does. `a < b` does not: it is false for an equal value as it is for every greater one.
bool shows_equality(const opr_signature &op, const CallGroup &group, size_t argument);

} // namespace opr
