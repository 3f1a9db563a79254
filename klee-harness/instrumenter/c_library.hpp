// What the instrumenter knows of the C library by name. Its models are in models/.
#pragma once

#include <llvm/IR/Module.h>

namespace opr {

// The model that serves a function, or null. That of sscanf serves __isoc99_sscanf, and that of strtol
// strtoll.
const llvm::Function *find_model(const llvm::Module &models, llvm::StringRef function);

// Why an operator may not call this function or intrinsic, or null if it may.
const char *why_forbidden(llvm::StringRef function);

// Keeps the module from reading the C library's own memory: stdout, stderr and the tables of <ctype.h>.
// It also leaves the marker that runtime/float_state.h looks for.
void define_library_data(llvm::Module &module, const llvm::Module &models);

// Comes just before the two are linked. The linker may then leave out the models that are compiled as hidden,
// unless an operator needs them.
void prepare_for_models(llvm::Module &operators, llvm::Module &models);

} // namespace opr
