#pragma once

#include "engine/engine.hpp"

namespace opr {

// Reads the script that KLEE wrote for the harness (see harness.c). `inputs` are the arguments' terms that
// are not constants, in order. The result comes back as at most `most_output` single bytes.
// Throws BadInput if the script is not what the harness leads to.
Following read_constraints(Terms &terms, View script, std::span<const Term> inputs, size_t most_output);

} // namespace opr
