// The form in which the embedded engine runs a function: instructions over numbered registers. An aggregate
// takes one register for each member, and a function's constants sit in the registers below zero.
#pragma once

#include <functional>
#include <optional>

#include "terms/terms.hpp"

namespace opr {

// Ends the following of a path that the engine cannot follow exactly.
struct Unmodelled {
    std::string reason;
    bool is_too_large = false;
};
inline Unmodelled too_large(const char *reason) { return {reason, true}; }

// The content of a register. Up to 64 bits that are known are always held in `bits`; all else is a term.
struct Value {
    uint64_t bits = 0;
    uint32_t symbol = 0; // The term plus one, or 0.

    bool known() const { return symbol == 0; }
    Term term(Terms &terms, unsigned width) const {
        return known() ? terms.constant(bits, width) : symbol - 1;
    }
    static Value of(const Terms &terms, Term term) {
        const Node &node = terms[term];
        return node.op == Op::Const && node.width <= 64 ? Value{static_cast<uint64_t>(node.value), 0}
                                                        : Value{0, term + 1};
    }
};

// Objects are 2^32 bytes apart, so an address names its object even when it is somewhat outside it.
inline uint64_t address_of(uint64_t object) { return object << 32; }
inline uint64_t object_at(uint64_t address) { return (address + (uint64_t{1} << 31)) >> 32; }

using Register = int32_t;

enum class Opcode : uint8_t {
    Move,
    Wide, // the constant a:b, of more than 64 bits
    // `op` on a and b. These have a fast path for known values; `immediate` masks the result.
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Compare,  // Eq, Ult or Slt, negated if `flag` is set
    Resize,   // to at most 64 bits; signed if `flag` is set
    Overflow, // whether Add, Sub or Mul overflows; signed if `flag` is set
    Compute,  // any other `op`
    Select,
    Index,   // a + b * immediate, with b signed
    Model,   // models[immediate] of the list at a, called at the site c
    Unknown, // gaps[immediate]
    Errno,   // the address of the C library's own errno
    // Memory. The address is a + immediate.
    Load,
    Store,
    Copy, // c bytes from b to a
    Fill, // c times the byte b at a
    Local,
    SaveLocals,
    RestoreLocals,
    // Control. Targets are positions in the function's code.
    Jump,   // to b
    Branch, // to b if a, else to c
    Call,   // of the function at address a, with the list at b
    Return, // of the list at b
    Stop,   // for reasons[immediate]
    // The hooks of runtime/hooks.h, whose site is c.
    Decide,
    DecideComparison, // a Compare and its Decide
    Pin,
    BeginRound,
    EndRound, // completed if a is true; the list at b has what the next round is given
    Fault,
    Known,
    Example,
    Allocate,
};

struct Instruction {
    Opcode opcode;
    Op op = Op::Const;
    uint8_t width = 0, from = 0; // Of the result (or stored value), and of the operands.
    bool flag = false;
    Register to = 0, a = 0, b = 0, c = 0;
    uint64_t immediate = 0;
};

// An intrinsic or a function of the C library, as a formula of its arguments. If it throws Unmodelled,
// its result is unknown.
using Model = std::function<Term(Terms &, std::span<const Term>)>;

struct Operand {
    Register at;
    uint8_t width;
};

// A call or an operation that has no model.
struct Gap {
    std::string reason;
    uint32_t site = 0;
    std::vector<Operand> results{};
    std::vector<Register> written{}; // Pointers, from which on the rest of their object may be written.
    bool may_write_elsewhere = false;
    // For strtod and its kin, which write only a pointer into this text.
    std::optional<Register> parsed_text{};
};

struct Code {
    std::vector<Instruction> instructions;
    std::vector<Value> constants; // The last one is register -1.
    uint32_t parameters = 0;      // They are the first registers.
    uint32_t registers = 0;
    std::vector<std::vector<Operand>> lists;
    std::vector<Model> models;
    std::vector<Gap> gaps;
    std::vector<std::string> reasons;
};

} // namespace opr
