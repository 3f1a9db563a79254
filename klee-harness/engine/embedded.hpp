#pragma once

#include "engine/engine.hpp"

namespace opr {

std::unique_ptr<Engine> open_embedded_engine(const Pack &pack);

} // namespace opr
