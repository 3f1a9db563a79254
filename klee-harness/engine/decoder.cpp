#include "engine/decoder.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace opr {

unsigned scalar_width(const llvm::DataLayout &layout, llvm::Type *type) {
    uint64_t width = layout.getTypeSizeInBits(type);
    if (width > 128) throw Unmodelled{"no model for values of more than 128 bits"};
    return static_cast<unsigned>(width);
}

Decoder::Decoder(const Bitcode &bitcode, llvm::Function &function)
    : bitcode_(bitcode), layout_(function.getParent()->getDataLayout()) {
    for (const llvm::Argument &parameter : function.args()) result(&parameter);
    code_.parameters = code_.registers;
    for (const llvm::Argument &parameter : function.args()) {
        if (!parameter.hasByValAttr()) continue;
        Register copy = fresh(),
                 size = constant(layout_.getTypeAllocSize(parameter.getParamByValType()), 64).at;
        emit({.opcode = Opcode::Local, .to = copy, .a = size});
        emit({.opcode = Opcode::Copy, .a = copy, .b = result(&parameter), .c = size});
        registers_[&parameter] = copy;
    }

    llvm::DenseMap<const llvm::BasicBlock *, Register> starts;
    auto here = [&] { return static_cast<Register>(code_.instructions.size()); };
    for (const llvm::BasicBlock &block : function) {
        starts[&block] = here();
        try {
            for (const llvm::Instruction &instruction : block) decode(instruction);
        } catch (Unmodelled &unmodelled) {
            stop(std::move(unmodelled.reason));
        }
    }
    // A branch to a block with phis goes by way of a few instructions that set them.
    for (const Edge &edge : edges_) {
        Register target = starts[edge.to];
        if (edge.from && !edge.to->phis().empty()) {
            Register detour = here();
            try {
                set_phis(edge.from, edge.to);
                emit({.opcode = Opcode::Jump, .b = target});
            } catch (Unmodelled &unmodelled) {
                stop(std::move(unmodelled.reason));
            }
            target = detour;
        }
        code_.instructions[edge.instruction].*edge.target = target;
    }
    std::ranges::reverse(code_.constants);
}

std::vector<Decoder::Member> Decoder::members(llvm::Type *type, uint64_t offset) const {
    if (type->isVoidTy()) return {};
    if (!type->isAggregateType()) return {{offset, static_cast<uint8_t>(scalar_width(layout_, type))}};
    std::vector<Member> all;
    auto *record = llvm::dyn_cast<llvm::StructType>(type);
    for (unsigned i = 0; i < (record ? record->getNumElements() : type->getArrayNumElements()); i++) {
        llvm::Type *inner = type->getContainedType(record ? i : 0);
        uint64_t at = record ? uint64_t{layout_.getStructLayout(record)->getElementOffset(i)}
                             : i * uint64_t{layout_.getTypeAllocSize(inner)};
        for (Member member : members(inner, offset + at)) all.push_back(member);
    }
    return all;
}

uint8_t Decoder::width_of(const llvm::Value *value) const { return scalar_width(layout_, value->getType()); }

Register Decoder::fresh(size_t count) {
    code_.registers += count;
    return static_cast<Register>(code_.registers - count);
}

Register Decoder::result(const llvm::Value *value) {
    if (auto known = registers_.find(value); known != registers_.end()) return known->second;
    Register first = fresh(members(value->getType()).size());
    return registers_[value] = first;
}

Operand Decoder::constant(Bits bits, unsigned width) {
    Operand made{0, static_cast<uint8_t>(width)};
    if (width > 64) {
        made.at = fresh();
        emit({.opcode = Opcode::Wide,
              .width = made.width,
              .to = made.at,
              .a = constant(bits >> 64, 64).at,
              .b = constant(bits, 64).at});
        return made;
    }
    auto low = static_cast<uint64_t>(bits & all_ones(width));
    auto [entry, is_new] = constants_.try_emplace(low, -1 - static_cast<Register>(code_.constants.size()));
    if (is_new) code_.constants.push_back({low, 0});
    made.at = entry->second;
    return made;
}

Operand Decoder::operand(const llvm::Value *value) {
    if (auto *fixed = llvm::dyn_cast<llvm::Constant>(value))
        return constant(bitcode_.value_of(*fixed), width_of(value));
    return {result(value), width_of(value)};
}

std::vector<Operand> Decoder::operands(const llvm::Value *value) {
    if (value->getType()->isVoidTy()) return {};
    if (!value->getType()->isAggregateType()) return {operand(value)};
    std::vector<Operand> all;
    if (auto *fixed = llvm::dyn_cast<llvm::Constant>(value)) {
        for (unsigned i = 0; const llvm::Constant *element = fixed->getAggregateElement(i); i++)
            for (Operand part : operands(element)) all.push_back(part);
        return all;
    }
    Register next = result(value);
    for (Member member : members(value->getType())) all.push_back({next++, member.width});
    return all;
}

Register Decoder::list(std::vector<Operand> items) {
    code_.lists.push_back(std::move(items));
    return static_cast<Register>(code_.lists.size() - 1);
}

void Decoder::move(Register to, const std::vector<Operand> &from) {
    for (Operand part : from) emit({.opcode = Opcode::Move, .to = to++, .a = part.at});
}

void Decoder::stop(std::string reason) {
    emit({.opcode = Opcode::Stop, .immediate = code_.reasons.size()});
    code_.reasons.push_back(std::move(reason));
}

void Decoder::decode(const llvm::Instruction &instruction) {
    if (instruction.isTerminator()) return terminator(instruction);
    if (auto *called = llvm::dyn_cast<llvm::CallInst>(&instruction)) return call(*called);
    if (llvm::isa<llvm::PHINode>(instruction)) return;
    try {
        operation(instruction);
    } catch (Unmodelled &unmodelled) {
        if (instruction.mayHaveSideEffects() || instruction.getType()->isPointerTy()) throw;
        unknown(instruction, {.reason = std::move(unmodelled.reason)});
    }
}

void Decoder::jump(Opcode opcode, Register condition, const llvm::Instruction &from,
                   const llvm::BasicBlock *yes, const llvm::BasicBlock *no) {
    const llvm::BasicBlock *block = from.getParent();
    if (opcode == Opcode::Jump) set_phis(block, yes);
    size_t at = code_.instructions.size();
    edges_.push_back({at, &Instruction::b, opcode == Opcode::Jump ? nullptr : block, yes});
    if (no) edges_.push_back({at, &Instruction::c, block, no});
    emit({.opcode = opcode, .a = condition, .c = static_cast<Register>(at + 1)});
}

void Decoder::terminator(const llvm::Instruction &instruction) {
    if (auto *branch = llvm::dyn_cast<llvm::BranchInst>(&instruction)) {
        if (branch->isUnconditional())
            return jump(Opcode::Jump, 0, instruction, branch->getSuccessor(0), nullptr);
        return jump(Opcode::Branch, operand(branch->getCondition()).at, instruction, branch->getSuccessor(0),
                    branch->getSuccessor(1));
    }
    if (auto *arms = llvm::dyn_cast<llvm::SwitchInst>(&instruction)) {
        for (auto arm : arms->cases()) {
            Operand equal = compute(Op::Eq, 1, operand(arms->getCondition()), operand(arm.getCaseValue()));
            jump(Opcode::Branch, equal.at, instruction, arm.getCaseSuccessor(), nullptr);
        }
        return jump(Opcode::Jump, 0, instruction, arms->getDefaultDest(), nullptr);
    }
    if (auto *leave = llvm::dyn_cast<llvm::ReturnInst>(&instruction)) {
        const llvm::Value *value = leave->getReturnValue();
        return emit({.opcode = Opcode::Return, .b = list(value ? operands(value) : std::vector<Operand>())});
    }
    stop(std::string("no model for ") + instruction.getOpcodeName());
}

void Decoder::set_phis(const llvm::BasicBlock *from, const llvm::BasicBlock *to) {
    // All phis change at once, so one that reads another reads a copy.
    std::vector<std::pair<Register, std::vector<Operand>>> moves;
    for (const llvm::PHINode &phi : to->phis()) {
        const llvm::Value *incoming = phi.getIncomingValueForBlock(from);
        if (incoming == &phi) continue;
        std::vector<Operand> parts = operands(incoming);
        if (auto *other = llvm::dyn_cast<llvm::PHINode>(incoming); other && other->getParent() == to) {
            Register copy = fresh(parts.size());
            move(copy, parts);
            for (Operand &part : parts) part.at = copy++;
        }
        moves.emplace_back(result(&phi), std::move(parts));
    }
    for (const auto &[phi, parts] : moves) move(phi, parts);
}

} // namespace opr
