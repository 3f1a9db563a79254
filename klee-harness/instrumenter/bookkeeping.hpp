// Tells an operator's own instructions from those that only follow unset bits (see unset.hpp).
#pragma once

#include <llvm/IR/Instruction.h>

namespace opr {

// The metadata of such instructions, and the start of the names of their globals.
inline constexpr llvm::StringLiteral kBookkeeping = "opr.unset";

inline bool is_bookkeeping(const llvm::Instruction &instruction) {
    return instruction.getMetadata(kBookkeeping);
}

} // namespace opr
