#include "feedback/constants.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <cmath>
#include <set>

#include "instrumenter/bookkeeping.hpp"

namespace opr {
namespace {

// A large table would crowd out the few numbers that the code compares with.
constexpr unsigned kMostFromOneTable = 64;
constexpr size_t kLongestString = 64;

// The first argument of a hook or a model is the number of a site, which says nothing about inputs.
// Nor does the site that is stored for library code (see instrumenter/library.hpp).
unsigned first_own_operand(const llvm::Instruction &instruction) {
    const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store && store->getPointerOperand()->getName() == "opr.caller") return 1;
    const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
    return callee && callee->getName().starts_with("opr_") ? 1 : 0;
}

struct Collector {
    std::set<int64_t> integers;
    std::set<double> floats;
    std::set<Bytes> strings;
    std::set<const llvm::Constant *> seen;

    void add(const llvm::Constant &constant) {
        if (!seen.insert(&constant).second) return;
        if (const auto *integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) {
            if (integer->getBitWidth() > 1 && integer->getValue().isSignedIntN(64))
                integers.insert(integer->getSExtValue());
        } else if (const auto *number = llvm::dyn_cast<llvm::ConstantFP>(&constant)) {
            add_float(*number);
        } else if (const auto *global = llvm::dyn_cast<llvm::GlobalVariable>(&constant)) {
            if (global->hasInitializer() && !global->getName().starts_with("opr"))
                add(*global->getInitializer());
        } else if (const auto *table = llvm::dyn_cast<llvm::ConstantDataSequential>(&constant)) {
            add_table(*table);
        } else if (llvm::isa<llvm::ConstantAggregate, llvm::ConstantExpr>(constant)) {
            for (const llvm::Use &part : constant.operands()) add(*llvm::cast<llvm::Constant>(part));
        }
    }

    void add_operands(const llvm::Instruction &instruction) {
        for (unsigned at = first_own_operand(instruction); at < instruction.getNumOperands(); at++)
            if (const auto *constant = llvm::dyn_cast<llvm::Constant>(instruction.getOperand(at)))
                add(*constant);
    }

    void add_float(const llvm::ConstantFP &number) {
        if (!number.getType()->isFloatTy() && !number.getType()->isDoubleTy()) return;
        double value = number.getValueAPF().convertToDouble();
        if (std::isfinite(value)) floats.insert(value);
    }

    void add_table(const llvm::ConstantDataSequential &table) {
        if (table.isString()) {
            llvm::SmallVector<llvm::StringRef> words;
            table.getAsString().split(words, '\0', -1, false);
            for (llvm::StringRef word : words) strings.insert(word.take_front(kLongestString).str());
            return;
        }
        for (unsigned at = 0; at < std::min<uint64_t>(table.getNumElements(), kMostFromOneTable); at++)
            add(*table.getElementAsConstant(at));
    }
};

} // namespace

Constants constants_in(const std::vector<llvm::Function *> &functions) {
    Collector found;
    for (const llvm::Function *function : functions)
        for (const llvm::Instruction &instruction : llvm::instructions(*function))
            if (!is_bookkeeping(instruction)) found.add_operands(instruction);
    return {{found.integers.begin(), found.integers.end()},
            {found.floats.begin(), found.floats.end()},
            {found.strings.begin(), found.strings.end()}};
}

} // namespace opr
