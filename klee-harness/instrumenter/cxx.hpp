// What C++ needs besides the passes that C does. Neither function changes a program that has no C++.
#pragma once

#include "instrumenter/instrumenter.hpp"

namespace opr {

// Before those passes: leaves only constructs that C has too.
void prepare_cxx(Instrumenter &instrumenter);
// After the bounds checks.
void finish_cxx(Instrumenter &instrumenter);

bool has_cxx(const llvm::Module &module);

// The refusal of a symbol that nothing defines.
std::string why_undefined(llvm::StringRef symbol);

// A branch is settled if the path so far says which way it goes. It is then no decision.
void mark_as_settled(llvm::Instruction &branch);
bool is_settled(const llvm::Instruction &branch);

// The steps of the two functions above.
bool has_cxx_name(const llvm::Function &function);
void inline_templates(llvm::Module &module);
void lower_unwinding(llvm::Module &module);
void note_scopes(llvm::Function &function);
void check_scopes(Instrumenter &instrumenter, llvm::Function &function);

} // namespace opr
