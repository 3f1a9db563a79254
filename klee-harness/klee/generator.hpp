#pragma once

#include "common/pack.hpp"

namespace opr {

// The bitcode that KLEE runs: the pack's, linked with harness.c.
Bytes generate_harness(const Pack &pack);

} // namespace opr
