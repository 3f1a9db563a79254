#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace llvm {
class Function;
}

namespace opr {

// glibc's headers give some functions another symbol, such as __isoc99_sscanf.
std::string without_alias(std::string_view symbol);

// Makes a function quicker to interpret. Decisions are calls of undefined hooks by now, so no pass can drop,
// add or reorder one. What becomes of a function does not depend on which others were optimized before it.
class Optimizer {
public:
    Optimizer();
    ~Optimizer();
    // Loads the function's body if need be. Throws BadInput if the bitcode is damaged.
    void optimize(llvm::Function &function);
    // The library function whose model an optimized function called at this site, before it was inlined.
    std::optional<std::string> modelled_call_at(uint32_t site) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace opr
