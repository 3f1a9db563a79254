// Lists which value got which pseudonym, so that the report can count the values that share one.
#pragma once

#include "opreplay_runtime/messages/figures.pb.h"
#include "tracer/groups.hpp"

namespace opr {

// One call stands for its group, because under `pseudonym` each distinct value has a group of its own.
void list_pseudonyms(const CallGroup &group, const SecretCall &call, messages::ChunkFigures &figures);

} // namespace opr
