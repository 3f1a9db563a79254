// Finds the loops that fill a table of best costs, as an edit distance does, and marks their rounds.
//
//     for (i = 1; i <= n; i++)
//         for (j = 1; j <= m; j++) {                       opr_begin_round(site), before `j <= m`
//             int gap = MIN(row[j], row[j - 1]) + 1;
//             row[j] = MIN(gap, diagonal + cost);
//         }                                                opr_end_round(true), after `j++`
//
// Which way each MIN went tells nearly all about the texts, and few other texts go the same ways. So a round
// that is completed leaves one bit in the path, whatever it chose (see runtime/hooks.h). Any loop could be
// marked and still be followed exactly. Only these are, because elsewhere a choice is worth keeping: it may
// be the bug, and it makes the conditions after it easy to solve.
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/instrumenter.hpp"
#include "instrumenter/library.hpp"

using namespace llvm;

namespace opr {
namespace {

// An engine runs every way through a round, and each choice can double their number.
constexpr unsigned kMostChoices = 12;

bool is_number(const Value &value) {
    return value.getType()->isIntegerTy() || value.getType()->isFloatingPointTy();
}

// Such as `out` in `*out = 0`, where the function never moves that pointer.
bool is_parameter(const Value *pointer) {
    const auto *load = dyn_cast<LoadInst>(pointer);
    if (!load || !isa<AllocaInst>(load->getPointerOperand())) return false;
    return all_of(load->getPointerOperand()->users(), [](const User *user) {
        const auto *store = dyn_cast<StoreInst>(user);
        return !store || isa<Argument>(store->getValueOperand());
    });
}

// Whether an address may be that of an array's element, rather than of a variable or a field.
bool is_element(const Value *address) {
    if (const auto *inside = dyn_cast<GEPOperator>(address))
        return !inside->getSourceElementType()->isStructTy();
    return !isa<AllocaInst, GlobalVariable>(address) && !is_parameter(address);
}

bool comes_from_array(const Value *value, SmallPtrSetImpl<const Value *> &seen) {
    if (!isa<Instruction>(value) || !seen.insert(value).second) return false;
    if (const auto *load = dyn_cast<LoadInst>(value))
        return is_number(*load) &&
               (is_element(load->getPointerOperand()) || comes_from_array(load->getPointerOperand(), seen));
    if (isa<AllocaInst>(value))
        return any_of(value->users(), [&](const User *user) {
            const auto *store = dyn_cast<StoreInst>(user);
            return store && store->getPointerOperand() == value &&
                   comes_from_array(store->getValueOperand(), seen);
        });
    // C++ passes an element by its address.
    if (value->getType()->isPointerTy()) return is_element(value);
    return any_of(cast<User>(value)->operands(),
                  [&](const Value *operand) { return comes_from_array(operand, seen); });
}

size_t operands_from_arrays(const Instruction &instruction) {
    return count_if(instruction.operands(), [](const Value *operand) {
        SmallPtrSet<const Value *, 16> seen;
        return comes_from_array(operand, seen);
    });
}

bool is_check(const Instruction &instruction) { return instruction.hasMetadata("nosanitize"); }

bool orders_two_numbers(const Instruction &instruction) {
    const auto *comparison = dyn_cast<CmpInst>(&instruction);
    return comparison && !comparison->isEquality() && !is_check(instruction) &&
           is_number(*comparison->getOperand(0)) &&
           none_of(comparison->operands(), [](const Value *operand) { return isa<Constant>(operand); });
}

struct Summary {
    bool is_simple = true; // It has no loop and no switch, and neither has anything that it calls.
    bool orders = false;   // It has a comparison such as `a < b`.
};

class RoundFinder {
public:
    bool fills_table(const Loop &loop) {
        bool stores = false, adds = false, orders = false;
        unsigned choices = 0;
        for (const BasicBlock *block : loop.blocks())
            for (const Instruction &instruction : *block) {
                Summary summary = summary_of(instruction);
                if (!summary.is_simple) return false;
                const auto *store = dyn_cast<StoreInst>(&instruction);
                const auto *call = dyn_cast<CallInst>(&instruction);
                stores |=
                    store && is_number(*store->getValueOperand()) && is_element(store->getPointerOperand());
                adds |= is_sum(instruction) && operands_from_arrays(instruction) > 0;
                orders |= summary.orders && (operands_from_arrays(instruction) >= 2 ||
                                             (call && is_standard_extreme(*call->getCalledFunction())));
                choices += instruction.isTerminator() && instruction.getNumSuccessors() > 1 &&
                           !is_check(instruction) && !loop.isLoopExiting(block);
            }
        return stores && adds && orders && choices <= kMostChoices;
    }

private:
    static bool is_sum(const Instruction &instruction) {
        const auto *checked = dyn_cast<WithOverflowInst>(&instruction);
        unsigned opcode = checked ? unsigned{checked->getBinaryOp()} : instruction.getOpcode();
        return opcode == Instruction::Add || opcode == Instruction::FAdd;
    }

    Summary summary_of(const Instruction &instruction) {
        const auto *call = dyn_cast<CallInst>(&instruction);
        if (!call) return {!isa<SwitchInst>(instruction), orders_two_numbers(instruction)};
        const Function *callee = call->getCalledFunction();
        if (call->doesNotReturn() || (callee && callee->isIntrinsic())) return {};
        return callee ? summary_of(*callee) : Summary{.is_simple = false};
    }

    Summary summary_of(const Function &function) {
        // std::min({a, b, c}) has a loop, but one of a fixed length.
        if (is_standard_extreme(function)) return {.orders = true};
        // A function of the C library that is given no pointer, such as tolower, has no text to loop over.
        if (function.isDeclaration())
            return {none_of(function.getFunctionType()->subtypes(),
                            [](const Type *type) { return type->isPointerTy(); })};
        // The first entry stands while the function is being looked at, so recursion counts as a loop.
        auto [known, is_new] = summaries_.try_emplace(&function, Summary{.is_simple = false});
        if (!is_new) return known->second;
        SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> back_edges;
        FindFunctionBackedges(function, back_edges);
        Summary whole{back_edges.empty()};
        for (const Instruction &instruction : instructions(function)) {
            if (!whole.is_simple) break;
            Summary part = summary_of(instruction);
            whole = {part.is_simple, whole.orders || part.orders};
        }
        return summaries_[&function] = whole;
    }

    DenseMap<const Function *, Summary> summaries_;
};

void mark(Instrumenter &instrumenter, const Loop &loop) {
    auto call_before = [&](Instruction &at, StringRef hook, Value *argument) {
        IRBuilder<> builder(&at);
        FunctionCallee callee =
            instrumenter.module.getOrInsertFunction(hook, builder.getVoidTy(), argument->getType());
        builder.CreateCall(callee, {argument})->addParamAttr(0, Attribute::ZExt);
    };
    LLVMContext &context = instrumenter.module.getContext();
    Instruction &first = *loop.getHeader()->getFirstInsertionPt();
    call_before(first, "opr_begin_round", instrumenter.site("loop", first));
    call_before(*loop.getLoopLatch()->getTerminator(), "opr_end_round", ConstantInt::getTrue(context));
    SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    for (BasicBlock *exit : exits)
        call_before(*exit->getFirstInsertionPt(), "opr_end_round", ConstantInt::getFalse(context));
}

} // namespace

void mark_rounds(Instrumenter &instrumenter, ArrayRef<Function *> functions) {
    std::vector<LoopInfo> loops_by_function;
    // A function that is called in a loop may fill one row of a table.
    SmallPtrSet<const Value *, 16> called_in_loop;
    for (Function *function : functions) {
        const LoopInfo &loops = loops_by_function.emplace_back(DominatorTree(*function));
        for (const Instruction &instruction : instructions(*function))
            if (const auto *call = dyn_cast<CallInst>(&instruction);
                call && loops.getLoopFor(call->getParent()))
                called_in_loop.insert(call->getCalledOperand());
    }
    RoundFinder finder;
    for (const LoopInfo &loops : loops_by_function)
        for (const Loop *loop : loops.getLoopsInPreorder()) {
            const BasicBlock *latch = loop->getLoopLatch();
            if (!loop->isInnermost() || !latch || !latch->getSingleSuccessor()) continue;
            bool is_nested = !loop->isOutermost() || called_in_loop.contains(latch->getParent());
            if (is_nested && finder.fills_table(*loop)) mark(instrumenter, *loop);
        }
}

} // namespace opr
