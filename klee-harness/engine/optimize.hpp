#pragma once

#include <memory>

namespace llvm {
class Function;
}

namespace opr {

// Makes a function quicker to interpret. Decisions are calls of undefined hooks by now, so no pass can drop,
// add or reorder one. What becomes of a function does not depend on which others were optimized before it.
class Optimizer {
public:
    Optimizer();
    ~Optimizer();
    // Loads the function's body if need be. Throws BadInput if the bitcode is damaged.
    void optimize(llvm::Function &function);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace opr
