#pragma once

#include "log/reader.hpp"

namespace opr {

// Copies a log into an empty file without the payloads of `erasure.chunks`, and appends the signed record of
// that. Every other call keeps its position.
void prune(const LogReader &log, const Erasure &erasure, const Key &key, File into);

} // namespace opr
