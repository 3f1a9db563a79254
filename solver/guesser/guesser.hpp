// Finds a stand-in for an operator and an outcome from the code alone, by trying seeded values natively.
//
// Most outcomes, such as "false" or "division-by-zero", fall to a few dozen tries. The hunter finds the rare
// ones, but takes seconds to do so, and what it finds is then checked and written down here.
#pragma once

#include "opreplay_runtime/messages/guess.pb.h"

namespace opr {

messages::Guessed guess(const messages::Guess &request);

} // namespace opr
