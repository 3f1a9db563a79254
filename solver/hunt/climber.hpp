// Moves an input's numbers, by ever finer steps, until a comparison of floats is on its edge.
//
//     h = sin(a) * sin(a) + cos(b) * cos(c);     the distance is how far 1 - h is from 0
//     return sqrt(1 - h);
//
// No engine can follow sin, and a random change all but never lands within a rounding error of the edge. Once
// there, the climber wanders, since it is rounding that carries a value across.
#pragma once

#include <functional>

#include "hunt/space.hpp"

namespace opr {

// Runs an input. Empty if the input may not be used, or does not reach the comparison.
using Distance = std::function<std::optional<uint64_t>(const Input &)>;

// It returns nothing, because whoever measures the distance sees every input.
void climb_from(Input input, const Spaces &spaces, const Distance &distance, Random &random);

} // namespace opr
