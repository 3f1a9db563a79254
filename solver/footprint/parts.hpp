// A serialized footprint is its head and then each argument. These write them apart, for a caller that uses
// one argument in many footprints.
#pragma once

#include "footprint/footprint.hpp"

namespace opr {

// All but the types and the arguments, of which `arity` must follow.
void write_head(const Footprint &footprint, size_t arity, Writer &writer);
void write_argument(Type type, const Guidance &guidance, Writer &writer);

} // namespace opr
