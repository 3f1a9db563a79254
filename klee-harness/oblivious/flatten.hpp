// Puts all of an operator's code into one function, with its variables as values where they can be.
//
// No step here adds or removes a branch that a call could take.
#pragma once

#include <llvm/IR/Module.h>

#include <map>

namespace opr::oblivious {

class Flattener {
public:
    explicit Flattener(llvm::Module &module);
    void flatten(llvm::Function &function) const;
    // Why a call of this function, which the program defines, is still there. It follows "it".
    std::string obstacle(const llvm::Function &callee) const;

private:
    std::map<const llvm::Function *, std::string> obstacles_;
};

} // namespace opr::oblivious
