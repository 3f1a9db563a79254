// Takes down the effects of the one call that this process runs. The watched bitcode calls these functions.
#pragma once

#include "common/value.hpp"
#include "opreplay_runtime/messages/effects.pb.h"

namespace opr::notes {

// The first fields of an opr_object (models/objects.h).
struct ObjectBounds {
    uintptr_t base;
    uint64_t extent;
};
using Lookup = const ObjectBounds *(*)(uintptr_t address);

// The sources are added before the call, and the effects during it.
messages::EffectsReply &taken();

// `lookup` is the pack's opr_lookup, or null if the operator needs none.
void start(Lookup lookup);
void decision(uint32_t site, uint64_t value);
// A LINE counts only if the running function was on another line. ENTER and LEAVE must pair up.
void effect(uint32_t source, const char *location, const char *value, uint64_t size);
// Library code is about to write there. The bytes are taken down once it has returned to the user's line.
void library_writes(const char *location, uint64_t size);
void library_returned(uint32_t source);
void result(Type type, View encoded);

} // namespace opr::notes
