// What one instruction does to the facts. Where it does something that they cannot describe, proof.cpp says
// so.
#include <llvm/IR/Module.h>

#include "oblivious/flow.hpp"
#include "oblivious/library.hpp"

using namespace llvm;

namespace opr::oblivious {
namespace {

Size size_of(const Instruction &access, Type *type) {
    return static_cast<int64_t>(access.getModule()->getDataLayout().getTypeStoreSize(type).getFixedValue());
}

Size size_in(const Fact &argument) {
    const ConstantInt *number = argument.only_number();
    return number ? Size(number->getSExtValue()) : std::nullopt;
}

} // namespace

Fact Flow::execute(Instruction &instruction, Memory &memory) const {
    if (isa<AllocaInst>(instruction)) return Fact::pointer_to(&instruction);
    if (auto *reading = dyn_cast<LoadInst>(&instruction)) return load(*reading, memory);
    if (auto *call = dyn_cast<CallBase>(&instruction)) return execute_call(*call, memory);
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
        Value *value = store->getValueOperand();
        memory.write(fact_of(store->getPointerOperand()), size_of(*store, value->getType()), fact_of(value));
        return {};
    }
    if (instruction.isTerminator() || isa<PHINode>(instruction)) return {};
    SmallVector<Fact, 3> operands;
    for (Value *operand : instruction.operands()) operands.push_back(fact_of(operand));
    return compute(instruction, operands);
}

Fact Flow::load(LoadInst &load, const Memory &memory) const {
    Fact value = memory.read(fact_of(load.getPointerOperand()), size_of(load, load.getType()));
    auto has_other_type = [&](const ConstantInt *number) { return number->getType() != load.getType(); };
    return any_of(value.numbers, has_other_type) ? value.blurred() : value;
}

Fact Flow::execute_call(CallBase &call, Memory &memory) const {
    std::vector<Fact> arguments;
    Fact result;
    for (Value *argument : call.args()) {
        arguments.push_back(fact_of(argument));
        result.widen(arguments.back().blurred());
    }
    switch (role_of(call)) {
    case Role::Allocate: return Fact::pointer_to(&call);
    case Role::SecretBytes:
        memory.write(Fact::pointer_to(&call), std::nullopt, {.secrecy = Secrecy::Secret});
        return Fact::pointer_to(&call);
    case Role::Copy:
        memory.write(arguments[0], size_in(arguments[2]), memory.read(arguments[1], size_in(arguments[2])));
        return arguments[0];
    case Role::Fill:
        memory.write(arguments[0], size_in(arguments[2]), arguments[1].blurred());
        return arguments[0];
    case Role::Search:
        result.secrecy = memory.read(result, std::nullopt).secrecy;
        if (!call.getType()->isPointerTy()) result.targets.clear();
        return result;
    case Role::Other: result.targets[kElsewhere] = 0; return result;
    default: return result;
    }
}

} // namespace opr::oblivious
