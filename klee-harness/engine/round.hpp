// A round of a loop whose choices are not in the path (see opr_begin_round in runtime/hooks.h). The machine
// runs it once for each way through it, and this class merges what the ways did.
//
//     if (a < b)                  way 1 takes `a < b` and stores a + 1; way 2 overflows in that sum
//         row[j] = a + 1;
//     else                        way 3 stores b
//         row[j] = b;
//
// Afterwards row[j] holds `a < b ? a + 1 : b`. The path says that the round was completed, so way 2 becomes a
// constraint: `!(a < b) || a + 1 does not overflow`.
#pragma once

#include <optional>

#include "engine/decisions.hpp"
#include "engine/memory.hpp"

namespace opr {

// Its methods throw Unmodelled for a round that cannot be merged.
class Round {
public:
    Round(Memory &memory, Decisions &decisions) : memory_(memory), decisions_(decisions) {}

    void open(Terms &terms);
    void close() { is_open_ = false; }
    bool is_open() const { return is_open_; }

    // Which way the running way goes at a decision.
    bool choose(Value condition, uint32_t site);
    // Must be told before each write, so that it can be undone.
    void note_write(Value pointer, uint64_t offset, uint64_t size);

    // Each ends the running way. If no way is left, the round is closed, and memory and the carried registers
    // hold the merged values. Otherwise the machine must run the round again from its beginning.
    void complete_way(std::span<const Operand> carried, Value *registers);
    void rule_out_way(Value *registers);

private:
    struct Stored {
        uint64_t address;
        unsigned size;
        Value value;
    };
    // What one way did, or several that were merged.
    struct Effects {
        std::vector<Value> carried;
        std::vector<Stored> stored;
        std::vector<Constraint> constraints;
    };
    // True is tried first. Effects are missing where every way was ruled out.
    struct Choice {
        Term condition;
        uint32_t site;
        bool taken = true;
        std::optional<Effects> if_true{};
    };

    void end_way(std::optional<Effects> effects, Value *registers);
    std::optional<Effects> merge(Choice &choice, std::optional<Effects> if_false);
    Value either(Term condition, Value yes, Value no, unsigned width);
    Value value_after(const Effects &effects, const Stored &place);

    Memory &memory_;
    Decisions &decisions_;
    Terms *terms_ = nullptr;
    bool is_open_ = false;
    unsigned ways_ = 0;
    // Those of the running way, of which it has passed the first `passed_`.
    std::vector<Choice> choices_;
    size_t passed_ = 0;
    std::vector<Stored> overwritten_;
    std::span<const Operand> carried_;
};

} // namespace opr
