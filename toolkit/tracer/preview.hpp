// The two requests of `rules preview`. They alone carry plaintexts to and from Python.
#pragma once

#include "opreplay_runtime/messages/tracer.pb.h"
#include "tracer/groups.hpp"
#include "tracer/selected_calls.hpp"

namespace opr {

// The selected calls of a chunk, decrypted.
messages::PlaintextCalls reveal(const messages::ChunkPlace &chunk, const Selection &selection,
                                SelectedCalls &calls);

// What anonymizing would make of each call. `groups` must select every outcome.
messages::CallFates preview(const messages::PlaintextCalls &calls, const Pack &pack, Columns &columns,
                            CallGroups &groups);

} // namespace opr
