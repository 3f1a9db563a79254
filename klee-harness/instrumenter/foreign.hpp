// Bitcode that a user compiled, and so without the flags that `build` gives clang.
#pragma once

#include <llvm/IR/Module.h>

namespace opr {

// Ends the program with the reason if this LLVM, or this machine, cannot use the file.
std::unique_ptr<llvm::Module> load_foreign(llvm::StringRef path, llvm::LLVMContext &context);

// Whether its debug information has the types of functions, from which operators get their signatures.
bool has_types(const llvm::Module &module);
bool is_optimized(const llvm::Module &module);

// Gives it the meaning that LANGUAGE_FLAGS (opreplay_engines/toolchain.py) give a source.
void normalize(llvm::Module &module);
// Adds the checks of arithmetic that clang adds to a source, as far as bitcode still shows where they belong.
void check_arithmetic(llvm::Module &module);

} // namespace opr
