// What is known of a value, in every call of an operator.
#pragma once

#include <llvm/IR/Constants.h>

#include <map>
#include <set>

namespace opr::oblivious {

// A value is public if it is equal in any two calls of one shape that have taken the same branches so far.
// It is doubtful if a secret was written somewhere in its object, and may or may not have hit it.
enum class Secrecy { Public, Doubtful, Secret };

// A variable, a global, or the call that allocates. kElsewhere is memory that nothing here describes.
using Object = llvm::Value *;
constexpr llvm::Value *kElsewhere = nullptr;
constexpr int64_t kAnyOffset = INT64_MIN;

struct Fact {
    Secrecy secrecy = Secrecy::Public;
    // All the numbers that it can be. Empty if they are many.
    std::set<llvm::ConstantInt *> numbers{};
    // The objects that it can point into, each with the offset. An integer may hold an address too.
    std::map<Object, int64_t> targets{};

    static Fact of(llvm::Constant &constant);
    static Fact pointer_to(Object object) { return {.targets = {{object, 0}}}; }

    // Null unless there is exactly one.
    llvm::ConstantInt *only_number() const { return numbers.size() == 1 ? *numbers.begin() : nullptr; }
    // What holds for any value that is computed from this one.
    Fact blurred() const;
    // Makes it hold for the other value as well, and says whether that changed it.
    bool widen(const Fact &other);

    bool operator==(const Fact &) const = default;
};

// The result of an instruction that neither calls, nor jumps, nor touches memory.
Fact compute(llvm::Instruction &instruction, llvm::ArrayRef<Fact> operands);

} // namespace opr::oblivious
