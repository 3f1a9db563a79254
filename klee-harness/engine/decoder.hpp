// Turns one LLVM function into Code. decoder.cpp has registers and control, decode_operations.cpp arithmetic
// and memory, decode_calls.cpp calls, hooks and intrinsics, and decode_unknown.cpp what has no model. What
// cannot even be left unknown becomes a Stop, so that it costs only the paths that reach it.
#pragma once

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Instructions.h>

#include <optional>

#include "engine/bitcode.hpp"

namespace opr {

struct Comparison {
    Op op;
    bool swapped, negated;
};

Comparison comparison_of(unsigned integer_predicate);
std::optional<Op> binary_op(unsigned llvm_opcode);
// Whether this is a cast that only drops high bits or adds zeros.
bool keeps_bits(unsigned llvm_opcode);
// Throws Unmodelled for more than 128 bits.
unsigned scalar_width(const llvm::DataLayout &layout, llvm::Type *type);

class Decoder {
public:
    Decoder(const Bitcode &bitcode, llvm::Function &function);
    Code finish() { return std::move(code_); }

private:
    // One register's worth of a value.
    struct Member {
        uint64_t offset;
        uint8_t width;
    };
    // A jump whose target is not placed yet.
    struct Edge {
        size_t instruction;
        Register Instruction::*target;
        const llvm::BasicBlock *from, *to;
    };

    std::vector<Member> members(llvm::Type *type, uint64_t offset = 0) const;
    uint8_t width_of(const llvm::Value *value) const;
    Register fresh(size_t count = 1);
    // The first of the registers that an instruction or a parameter fills.
    Register result(const llvm::Value *value);
    Operand constant(Bits bits, unsigned width);
    Operand operand(const llvm::Value *value);
    std::vector<Operand> operands(const llvm::Value *value);
    Register list(std::vector<Operand> items);

    void emit(const Instruction &instruction) { code_.instructions.push_back(instruction); }
    void move(Register to, const std::vector<Operand> &from);
    // These put the result in `to`, or else in a fresh register.
    Operand compute(Op op, unsigned width, Operand a, Operand b = {}, std::optional<Register> to = {});
    Operand resize(Operand value, unsigned width, bool is_signed, std::optional<Register> to = {});
    Instruction comparison(const llvm::ICmpInst &compare);

    void decode(const llvm::Instruction &instruction);
    void terminator(const llvm::Instruction &instruction);
    void jump(Opcode opcode, Register condition, const llvm::Instruction &from, const llvm::BasicBlock *yes,
              const llvm::BasicBlock *no);
    void set_phis(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
    void stop(std::string reason);

    void operation(const llvm::Instruction &instruction);
    void cast(const llvm::CastInst &instruction);
    void float_comparison(const llvm::FCmpInst &compare);
    void aggregate(const llvm::Instruction &instruction);
    void element_address(const llvm::GetElementPtrInst &element);
    void access(Opcode opcode, const llvm::Value *pointer, const llvm::Value *value);

    void call(const llvm::CallInst &instruction);
    bool hook(const llvm::CallInst &instruction, llvm::StringRef name);
    void end_round(const llvm::CallInst &instruction);
    bool intrinsic(const llvm::CallInst &instruction);
    void modelled(const llvm::Instruction &instruction, const std::string &name, unsigned arity);
    void unknown(const llvm::Instruction &instruction, Gap gap);
    void unknown_call(const llvm::CallInst &call, std::string reason);
    // The site that the instrumenter noted, or OPR_NO_SITE.
    static uint32_t site_of(const llvm::Instruction &instruction);
    // Whether this comparison is decoded as part of the decision that is its only use.
    static bool is_decided_at_once(const llvm::Value *value);

    const Bitcode &bitcode_;
    const llvm::DataLayout &layout_;
    Code code_;
    llvm::DenseMap<const llvm::Value *, Register> registers_;
    std::unordered_map<uint64_t, Register> constants_;
    std::vector<Edge> edges_;
};

} // namespace opr
