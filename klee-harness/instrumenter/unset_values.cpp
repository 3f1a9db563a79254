// Which bits of a computed value are unset. Masks and shifts are followed bit by bit, since that is how
// bit-fields and bitmaps are filled in. Carries are left out, which can miss a use but cannot invent one.
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/unset.hpp"

using namespace llvm;

namespace opr {
namespace {

constexpr uint64_t kWidestFollowed = 128;

class UnsetRules {
public:
    UnsetRules(IRBuilder<> &builder, Instruction &instruction, UnsetOf unset_of)
        : builder_(builder), instruction_(instruction), unset_of_(unset_of),
          layout_(instruction.getModule()->getDataLayout()),
          type_(unset_type(instruction.getType(), layout_)) {}

    Value *result() {
        if (auto *select = dyn_cast<SelectInst>(&instruction_);
            select && operand(0)->getType()->isIntegerTy())
            return builder_.CreateOr(builder_.CreateSelect(operand(0), unset(1), unset(2)), all_if(any(0)));
        if (auto *member = dyn_cast<ExtractValueInst>(&instruction_)) return extracted(*member);
        if (auto *member = dyn_cast<InsertValueInst>(&instruction_)) return inserted(*member);
        if (isa<ZExtInst, TruncInst, BitCastInst, PtrToIntInst, IntToPtrInst, FreezeInst>(instruction_) &&
            unset(0))
            return builder_.CreateZExtOrTrunc(unset(0), type_);
        if (instruction_.getNumOperands() == 0 || !operand(0)->getType()->isIntegerTy() || !unset(0))
            return all_if(any_operand(instruction_));
        return of_integers();
    }

private:
    Value *of_integers() {
        auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction_);
        if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::bswap)
            return builder_.CreateUnaryIntrinsic(Intrinsic::bswap, unset(0));
        if (auto *comparison = dyn_cast<ICmpInst>(&instruction_); comparison && comparison->isEquality())
            return of_equality();
        switch (instruction_.getOpcode()) {
        case Instruction::SExt: return builder_.CreateSExt(unset(0), type_);
        case Instruction::Add:
        case Instruction::Sub:
        case Instruction::Xor: return builder_.CreateOr(unset(0), unset(1));
        case Instruction::And: return of_mask(operand(0), operand(1));
        case Instruction::Or: return of_mask(builder_.CreateNot(operand(0)), builder_.CreateNot(operand(1)));
        case Instruction::Mul:
            return of_mask(all_if(builder_.CreateIsNotNull(operand(0))),
                           all_if(builder_.CreateIsNotNull(operand(1))));
        case Instruction::Shl:
        case Instruction::LShr:
        case Instruction::AShr: {
            auto shift = cast<BinaryOperator>(instruction_).getOpcode();
            return builder_.CreateOr(builder_.CreateBinOp(shift, unset(0), operand(1)), all_if(any(1)));
        }
        default: return all_if(any_operand(instruction_));
        }
    }

    // An unset bit of one operand counts only where the other lets it through, or is unset itself.
    Value *of_mask(Value *first_passes, Value *second_passes) {
        return builder_.CreateOr(builder_.CreateAnd(unset(0), builder_.CreateOr(second_passes, unset(1))),
                                 builder_.CreateAnd(unset(1), first_passes));
    }

    // Two numbers that differ in a bit that is set are unequal, whatever their other bits are.
    Value *of_equality() {
        Value *either = builder_.CreateOr(unset(0), unset(1));
        Value *differing =
            builder_.CreateAnd(builder_.CreateXor(operand(0), operand(1)), builder_.CreateNot(either));
        return builder_.CreateAnd(builder_.CreateIsNotNull(either), builder_.CreateIsNull(differing));
    }

    uint64_t first_bit(Type *aggregate, ArrayRef<unsigned> path) {
        std::vector<Value *> indexes{builder_.getInt32(0)};
        for (unsigned index : path) indexes.push_back(builder_.getInt32(index));
        return 8 * static_cast<uint64_t>(layout_.getIndexedOffsetInType(aggregate, indexes));
    }

    Value *extracted(ExtractValueInst &member) {
        if (auto *checked = dyn_cast<WithOverflowInst>(operand(0))) return all_if(any_operand(*checked));
        if (!unset(0)) return ConstantInt::get(type_, 0);
        uint64_t start = first_bit(operand(0)->getType(), member.getIndices());
        return builder_.CreateTrunc(builder_.CreateLShr(unset(0), start), type_);
    }

    Value *inserted(InsertValueInst &member) {
        if (!unset(1)) return unset(0);
        auto start = static_cast<unsigned>(first_bit(member.getType(), member.getIndices()));
        APInt replaced =
            APInt::getBitsSet(type_->getBitWidth(), start, start + unset(1)->getType()->getIntegerBitWidth());
        return builder_.CreateOr(builder_.CreateAnd(unset(0), ~replaced),
                                 builder_.CreateShl(builder_.CreateZExt(unset(1), type_), start));
    }

    Value *any_operand(Instruction &user) {
        Value *found = builder_.getFalse();
        for (Value *each : user.operands())
            if (Value *bits = unset_of_(each))
                found = builder_.CreateOr(builder_.CreateIsNotNull(bits), found);
        return found;
    }

    Value *operand(unsigned number) { return instruction_.getOperand(number); }
    Value *unset(unsigned number) { return unset_of_(operand(number)); }
    Value *any(unsigned number) { return builder_.CreateIsNotNull(unset(number)); }
    Value *all_if(Value *condition) { return builder_.CreateSExt(condition, type_); }

    IRBuilder<> &builder_;
    Instruction &instruction_;
    UnsetOf unset_of_;
    const DataLayout &layout_;
    IntegerType *type_;
};

} // namespace

IntegerType *unset_type(Type *type, const DataLayout &layout) {
    uint64_t bits = type->isSized() ? layout.getTypeSizeInBits(type).getFixedValue() : 0;
    if (bits == 0 || bits > kWidestFollowed) return nullptr;
    return IntegerType::get(type->getContext(), static_cast<unsigned>(bits));
}

Value *unset_result(IRBuilder<> &builder, Instruction &instruction, UnsetOf unset_of) {
    return UnsetRules(builder, instruction, unset_of).result();
}

} // namespace opr
