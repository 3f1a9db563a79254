// Code that the operator's author did not write: system headers, support code, wrappers, and what the
// compiler generates. It is checked like any other, but whatever happens in it is blamed on the line that
// called it.
//
//     12  int third(const std::vector<int> &v) {
//     13      return v.at(2);                      opr.caller = 57;  // Site 57 is line 13.
//     14  }
//         vector::at(i) {                          site = opr.caller;
//             if (i >= size()) ...                 opr_branch(site, i >= size())
//
// Such code loses its debug information, which also makes gdb step over it and leave it out of backtraces.
#pragma once

#include "instrumenter/instrumenter.hpp"

namespace opr {

// Runs before the other passes, and the rest of this file depends on it.
void hide_library(llvm::Module &module);
// Runs after them. Site n belongs to operator n.
void blame_callers(Instrumenter &instrumenter, llvm::ArrayRef<std::string> operators);

inline bool is_library(const llvm::Function &function) { return function.getSubprogram() == nullptr; }
// Whether it is std::min or std::max.
inline bool is_standard_extreme(const llvm::Function &function) {
    return function.getName().starts_with("_ZSt3minI") || function.getName().starts_with("_ZSt3maxI");
}
// Library code that has been inlined into a function of the user's carries a mark.
void mark_as_library(llvm::Instruction &instruction);
bool is_marked_as_library(const llvm::Instruction &instruction);

// One of the nearest instructions of the user's that lead to this function, if there is any.
const llvm::Instruction *user_code_reaching(const llvm::Function &function);

} // namespace opr
