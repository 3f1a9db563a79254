// The small steps by which an input is shrunk.
#pragma once

#include "hunt/space.hpp"

namespace opr {

// Inputs that are like this one and may be simpler, such as with a digit or a run of characters left out.
// The caller must check that each is simpler, and that it lies in the spaces.
std::vector<Input> simpler_inputs(const Spaces &spaces, const Input &input);

} // namespace opr
