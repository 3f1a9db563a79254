// The hunt at the level "path". It is given a footprint that passed the release check, and the solver's
// stand-in for it. A fault is part of the path, so that stand-in shows it. A wrong result need not be, so
// inputs are drawn on the path until the oracle objects to some.
#pragma once

#include "hunt/negator.hpp"
#include "opreplay_runtime/messages/hunt.pb.h"

namespace opr {

// `spaces` are those of the level "symptom". Only a hang that is made longer moves within them.
messages::Catch hunt_on_path(const messages::ReleasedPath &path, uint64_t seed, double effort,
                             const Spaces &spaces, Examiner &examiner, const Engines &engines);

} // namespace opr
