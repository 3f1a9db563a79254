// Runs a flattened operator on facts in place of values, until they hold for every call.
//
// A call that faults is of no interest, so blocks that lead only to a fault are never entered.
#pragma once

#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include "oblivious/memory.hpp"

namespace opr::oblivious {

// The blocks from which a call can end without a fault, with the entry first and loops' heads before their
// bodies.
struct Blocks {
    explicit Blocks(llvm::Function &function);

    std::vector<llvm::BasicBlock *> in_order;
    llvm::DenseMap<const llvm::BasicBlock *, size_t> positions;
    llvm::DominatorTree dominators;
};

class Flow {
public:
    // Of all calls, from their start.
    explicit Flow(const Blocks &blocks);
    // Of the calls that jump from `fork` to `arm`, from that jump on. `whole` is of all calls.
    Flow(const Flow &whole, llvm::BasicBlock &fork, llvm::BasicBlock &arm);

    Fact fact_of(llvm::Value *value) const;
    // The blocks that a call can jump to from this one, each once.
    std::vector<llvm::BasicBlock *> arms_of(llvm::BasicBlock &block) const;
    // Shows each instruction that a call can reach, with the memory before it.
    void visit(llvm::function_ref<void(llvm::Instruction &, const Memory &)> visitor) const;

private:
    void settle();
    void jump(llvm::BasicBlock &from, llvm::BasicBlock &to, const Memory &memory);
    void learn(llvm::Instruction &instruction, const Fact &fact);
    void assume(llvm::Value *value, const std::set<llvm::ConstantInt *> &numbers);
    bool is_inherited(const llvm::Instruction &instruction) const;
    Fact execute(llvm::Instruction &instruction, Memory &memory) const;
    Fact execute_call(llvm::CallBase &call, Memory &memory) const;
    Fact load(llvm::LoadInst &load, const Memory &memory) const;

    const Blocks &blocks_;
    const Flow *whole_ = nullptr;
    const llvm::BasicBlock *fork_ = nullptr;
    llvm::DenseMap<const llvm::Value *, Fact> facts_;
    // By position: the memory at the start of each block that was reached, and the blocks to run again.
    std::map<size_t, Memory> memories_;
    std::set<size_t> waiting_;
};

// What a branch or a switch tests; null for any other instruction.
llvm::Value *condition_of(llvm::Instruction &instruction);

} // namespace opr::oblivious
