// Lists what a pack takes from the C library as it is. opreplay_engines/outside.py judges the list.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>

namespace opr {

// One entry for each function of the module that uses such a function or variable: its name, a place, and
// those of the operators' symbols that reach it. Calls that have a model must have been sent there already.
llvm::json::Array describe_library_uses(const llvm::Module &module, llvm::ArrayRef<std::string> operators);

// The place and the operators of one use, as describe_refusals gives them.
llvm::json::Object describe_use(const llvm::Instruction &use, llvm::ArrayRef<std::string> operators);

} // namespace opr
