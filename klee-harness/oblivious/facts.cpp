#include "oblivious/facts.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace opr::oblivious {
namespace {

// Enough for the statuses of one operator, and few enough that a loop's counter soon becomes any number.
constexpr size_t kMostNumbers = 8;

const DataLayout &layout_of(const Instruction &instruction) {
    return instruction.getModule()->getDataLayout();
}

// Empty if the results are many or not known.
std::set<ConstantInt *> fold_all(Instruction &instruction, ArrayRef<Fact> operands) {
    std::vector<std::vector<Constant *>> combinations(1);
    for (const Fact &operand : operands) {
        std::vector<std::vector<Constant *>> longer;
        for (const std::vector<Constant *> &start : combinations)
            for (ConstantInt *number : operand.numbers) longer.emplace_back(start).push_back(number);
        combinations = std::move(longer);
    }
    std::set<ConstantInt *> results;
    for (const std::vector<Constant *> &numbers : combinations) {
        Constant *folded = ConstantFoldInstOperands(&instruction, numbers, layout_of(instruction));
        results.insert(dyn_cast_or_null<ConstantInt>(folded));
    }
    if (results.contains(nullptr) || results.size() > kMostNumbers) results.clear();
    return results;
}

Fact chosen(const Fact &condition, const Fact &if_true, const Fact &if_false) {
    if (const ConstantInt *known = condition.only_number()) return known->isOne() ? if_true : if_false;
    Fact either = if_true;
    either.widen(if_false);
    either.secrecy = std::max(either.secrecy, condition.secrecy);
    return either;
}

// The pack's bounds checks keep a pointer within its object, whatever the indexes are.
Fact moved(GetElementPtrInst &address, ArrayRef<Fact> operands) {
    Fact pointer = operands.front();
    std::vector<Value *> indexes;
    for (const Fact &index : operands.drop_front()) {
        pointer.secrecy = std::max(pointer.secrecy, index.secrecy);
        indexes.push_back(index.only_number());
    }
    if (is_contained(indexes, nullptr)) return pointer.blurred();
    int64_t step = layout_of(address).getIndexedOffsetInType(address.getSourceElementType(), indexes);
    for (auto &[object, offset] : pointer.targets)
        if (offset != kAnyOffset && __builtin_add_overflow(offset, step, &offset)) offset = kAnyOffset;
    return pointer;
}

} // namespace

Fact Fact::of(Constant &constant) {
    if (auto *number = dyn_cast<ConstantInt>(&constant)) return {.numbers = {number}};
    if (isa<GlobalObject>(constant)) return pointer_to(&constant);
    if (auto *part = dyn_cast<GEPOperator>(&constant))
        if (auto *global = dyn_cast<GlobalVariable>(part->getPointerOperand())) {
            APInt offset(64, 0);
            if (part->accumulateConstantOffset(global->getParent()->getDataLayout(), offset))
                return {.targets = {{global, offset.getSExtValue()}}};
        }
    Fact whole;
    for (Value *part : constant.operands())
        if (auto *inner = dyn_cast<Constant>(part)) whole.widen(of(*inner).blurred());
    return whole;
}

Fact Fact::blurred() const {
    Fact result{.secrecy = secrecy, .targets = targets};
    for (auto &[object, offset] : result.targets) offset = kAnyOffset;
    return result;
}

bool Fact::widen(const Fact &other) {
    Fact before = *this;
    secrecy = std::max(secrecy, other.secrecy);
    if (!numbers.empty()) numbers.insert(other.numbers.begin(), other.numbers.end());
    if (other.numbers.empty() || numbers.size() > kMostNumbers) numbers.clear();
    for (auto [object, offset] : other.targets) {
        int64_t &known = targets.try_emplace(object, offset).first->second;
        if (known != offset) known = kAnyOffset;
    }
    return *this != before;
}

Fact compute(Instruction &instruction, ArrayRef<Fact> operands) {
    if (isa<SelectInst>(instruction)) return chosen(operands[0], operands[1], operands[2]);
    if (auto *address = dyn_cast<GetElementPtrInst>(&instruction)) return moved(*address, operands);
    if (isa<PtrToIntInst, IntToPtrInst>(instruction)) {
        Fact same{.secrecy = operands[0].secrecy, .targets = operands[0].targets};
        const ConstantInt *number = operands[0].only_number();
        bool is_null = number && number->isZero();
        if (isa<IntToPtrInst>(instruction) && same.targets.empty() && !is_null) same.targets[kElsewhere] = 0;
        return same;
    }
    Fact result;
    for (const Fact &operand : operands) result.widen(operand.blurred());
    if (isa<CmpInst>(instruction)) result.targets.clear();
    if (isa<BinaryOperator, CastInst, CmpInst>(instruction)) result.numbers = fold_all(instruction, operands);
    LLVMContext &context = instruction.getContext();
    if (result.numbers.empty() && instruction.getType()->isIntegerTy(1))
        result.numbers = {ConstantInt::getFalse(context), ConstantInt::getTrue(context)};
    if (result.only_number()) result.secrecy = Secrecy::Public;
    return result;
}

} // namespace opr::oblivious
