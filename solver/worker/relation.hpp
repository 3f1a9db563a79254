// Finds out whether the path ties one hidden argument to the others, so that whoever knows those knows it
// too.
//
// The others keep a witness's values, and the argument must then still take three values that lie well apart.
//
//   path                                 with b held, a can be    relation
//   a < b                                anything smaller         none
//   a == b, with a plaintext result      b                        equality
//   a loop that counts from a up to b    b - 412                  exact
#pragma once

#include "worker/finder.hpp"

namespace opr {

// An argument that cannot be shown to be free counts as tied.
Relation find_relation(Finder &finder, size_t argument, std::span<const Assignment> witnesses);

} // namespace opr
