// Notes the site of each instruction that an engine may have no model for, so that the engine can name its
// line.
#include "instrumenter/instrumenter.hpp"

using namespace llvm;

namespace opr {
namespace {

bool is_unusual(const Type *type) {
    return type->isVectorTy() || (type->isFloatingPointTy() && !type->isFloatTy() && !type->isDoubleTy());
}

bool may_lack_model(const Instruction &instruction) {
    if (const auto *call = dyn_cast<CallInst>(&instruction)) {
        const Function *callee = call->getCalledFunction();
        if (!callee || !callee->isDeclaration() || callee->getName().starts_with("opr_")) return false;
        return !callee->isIntrinsic() || call->getType()->isFPOrFPVectorTy();
    }
    if (!isa<BinaryOperator, UnaryOperator, CastInst, CmpInst>(instruction)) return false;
    return instruction.getOpcode() == Instruction::FRem || is_unusual(instruction.getType()) ||
           is_unusual(instruction.getOperand(0)->getType());
}

} // namespace

void note_unmodelled(Instrumenter &instrumenter, Function &function) {
    for (Instruction *instruction : instructions_of(function)) {
        if (!may_lack_model(*instruction)) continue;
        Metadata *site = ConstantAsMetadata::get(instrumenter.site("call", *instruction));
        instruction->setMetadata("opr.site", MDNode::get(function.getContext(), site));
    }
}

} // namespace opr
