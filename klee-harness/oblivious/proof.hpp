// Proves that two calls of one shape and one outcome take the same branches and touch the same addresses.
//
//     1   if (b == 0) return OP_DIVISION_BY_ZERO;       passes: only one arm can end with that status
//     2   for (i = 0; i < name.len; i++)                passes: a length is public
//     3       sum += weights[name.data[i]];             a secret address
//     4   if (a < 0) a = -a;                            a secret branch: both arms can end with OP_OK
//
// Take two such calls, and the first place at which they differ. It is a branch or an address that is not
// public. So it is enough that every address is public, and that the arms of every other branch have no
// outcome in common. The facts hold for every call, so the proof has no bound on lengths or rounds.
#pragma once

#include "oblivious/flatten.hpp"

namespace opr::oblivious {

struct Finding {
    const llvm::Instruction *at;
    // Else the proof cannot go on there, and nothing is known.
    bool is_dependence;
    std::string words;
};

// Nothing if the proof succeeds.
std::vector<Finding> prove(llvm::Function &flattened, const Flattener &flattener);

} // namespace opr::oblivious
