// The interpreter of the embedded engine. It runs Code along one path: values that are known are computed
// as the processor would, and the others become terms.
#pragma once

#include "engine/decisions.hpp"
#include "engine/memory.hpp"
#include "engine/round.hpp"

namespace opr {

class Machine {
public:
    Machine(Bitcode &bitcode, Memory &memory, Decisions &decisions, Unknowns &unknowns)
        : bitcode_(bitcode), memory_(memory), decisions_(decisions), unknowns_(unknowns),
          round_(memory, decisions) {}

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

    // Where the open round is in the code, and how many frames and locals there were when it began.
    struct RoundPlace {
        const Instruction *after_begin = nullptr, *after_end = nullptr;
        size_t frames = 0, locals = 0;
    };

    const Instruction *end_way(const Instruction *completed_at);
    Value *enter(const Code &code, const Instruction *call);
    void release_locals(size_t keep);
    Value symbolic(const Instruction &instruction, const Value *registers);
    Value condition_of(const Instruction &decision, const Value *registers);
    Value modelled(const Code &code, const Instruction &instruction, const Value *registers);
    uint64_t known(Value value, const char *what);

    uint32_t origin(const std::string &reason, uint32_t site);
    void leave_unknown(const Gap &gap, Value *registers);
    Value errno_address();
    void forget_errno(uint32_t origin);

    Bitcode &bitcode_;
    Memory &memory_;
    Decisions &decisions_;
    Unknowns &unknowns_;
    Round round_;
    RoundPlace round_place_;
    Terms *terms_ = nullptr;
    std::vector<Value> registers_;
    std::vector<Frame> frames_;
    std::vector<uint64_t> locals_;
    // The C library's own errno, which gets an object when it is first used, and what last changed it.
    std::optional<Value> errno_;
    std::optional<uint32_t> errno_origin_;
};

} // namespace opr
