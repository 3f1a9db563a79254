// The interpreter of the embedded engine. It runs Code along one path: values that are known are computed
// as the processor would, and the others become terms.
#pragma once

#include "engine/decisions.hpp"
#include "engine/memory.hpp"

namespace opr {

class Machine {
public:
    Machine(Bitcode &bitcode, Memory &memory, Decisions &decisions)
        : bitcode_(bitcode), memory_(memory), decisions_(decisions) {}

    // Calls the function at an address with one pointer, and returns the fault at which it stopped, if any.
    // A path that was cut off ends without a fault. Throws Unmodelled and Contradiction.
    uint8_t run(Terms &terms, uint64_t function, uint64_t argument);

private:
    struct Frame {
        const Code *code;
        size_t base;   // Where its register 0 is.
        size_t locals; // How many local objects its callers have.
        const Instruction *call;
    };

    Value *enter(const Code &code, const Instruction *call);
    void release_locals(size_t keep);
    Value symbolic(const Instruction &instruction, const Value *registers);
    Value modelled(const Code &code, const Instruction &instruction, const Value *registers);

    Bitcode &bitcode_;
    Memory &memory_;
    Decisions &decisions_;
    Terms *terms_ = nullptr;
    std::vector<Value> registers_;
    std::vector<Frame> frames_;
    std::vector<uint64_t> locals_;
};

} // namespace opr
