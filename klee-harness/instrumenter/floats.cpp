// Keeps the optimizer away from floats, so that operators.so computes what debug.so does, bit for bit.
//
// LLVM may give a NaN any sign: it turns `x * -1.0` into a negation, and swaps the operands of a sum. It also
// rewrites pow(x, 2) and the like, which can change the last digit. So each such operation moves into a
// function of its own, which stays unoptimized and knows nothing of its operands.
#include <llvm/IR/IntrinsicInst.h>

#include <map>

#include "instrumenter/instrumenter.hpp"

using namespace llvm;

namespace opr {
namespace {

bool has_float_type(const Value *value) { return value->getType()->isFloatingPointTy(); }

bool may_be_rewritten(const Instruction &instruction) {
    if (!has_float_type(&instruction)) return false;
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (!call) return isa<BinaryOperator, FPExtInst, FPTruncInst>(instruction);
    Intrinsic::ID intrinsic = call->getIntrinsicID();
    bool only_moves_bits = intrinsic == Intrinsic::fabs || intrinsic == Intrinsic::copysign;
    return call->getCalledFunction() && call->getCalledFunction()->isDeclaration() && !only_moves_bits &&
           any_of(call->args(), has_float_type);
}

std::vector<Value *> operands_of(Instruction &operation) {
    auto *call = dyn_cast<CallInst>(&operation);
    User::op_range operands = call ? call->args() : operation.operands();
    return {operands.begin(), operands.end()};
}

Function *outline(Instruction &operation, FunctionType *type) {
    // Were it internal, the optimizer could still pass constant arguments into it.
    Function *function =
        Function::Create(type, GlobalValue::ExternalLinkage, "opr.float", operation.getModule());
    function->setVisibility(GlobalValue::HiddenVisibility);
    for (Attribute::AttrKind kind : {Attribute::OptimizeNone, Attribute::NoInline, Attribute::NoUnwind})
        function->addFnAttr(kind);
    IRBuilder<> builder(BasicBlock::Create(operation.getContext(), "", function));
    Instruction *copy = builder.Insert(operation.clone());
    for (Argument &argument : function->args()) copy->setOperand(argument.getArgNo(), &argument);
    builder.CreateRet(copy);
    return function;
}

} // namespace

void shield_floats(Module &module) {
    std::vector<Instruction *> operations;
    for (Function &function : module)
        copy_if(instructions_of(function), std::back_inserter(operations),
                [](Instruction *each) { return may_be_rewritten(*each); });
    std::map<std::tuple<unsigned, Value *, FunctionType *>, Function *> outlined;
    for (Instruction *operation : operations) {
        std::vector<Value *> operands = operands_of(*operation);
        std::vector<Type *> types;
        for (Value *operand : operands) types.push_back(operand->getType());
        FunctionType *type = FunctionType::get(operation->getType(), types, false);
        auto *call = dyn_cast<CallInst>(operation);
        Function *&function =
            outlined[{operation->getOpcode(), call ? call->getCalledOperand() : nullptr, type}];
        if (!function) function = outline(*operation, type);
        operation->replaceAllUsesWith(IRBuilder<>(operation).CreateCall(function, operands));
        operation->eraseFromParent();
    }
}

} // namespace opr
