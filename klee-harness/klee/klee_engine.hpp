#pragma once

#include "engine/engine.hpp"

namespace opr {

// KLEE starts when the first path is followed, which throws BadInput if it cannot. `pack` must outlive the
// engine. A path gets 60 seconds of processor time, or as many as OPREPLAY_KLEE_SECONDS says.
std::unique_ptr<Engine> open_klee_engine(const Pack &pack, const std::string &klee);

} // namespace opr
