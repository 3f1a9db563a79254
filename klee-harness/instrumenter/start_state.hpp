// Runs the constructors once, so that every call starts from the state that they leave.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>

namespace opr {

// The module is instrumented, and linked with the models and the entries. Returns, for `corpus check`, the
// "functions" that only the constructors call and the "variables" that only they assign to.
llvm::json::Object store_start_state(llvm::Module &module, const llvm::json::Array &sites);

} // namespace opr
