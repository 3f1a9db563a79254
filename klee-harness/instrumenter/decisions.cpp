// Routes branches, switches, divisions and choices between pointers through the hooks.
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "instrumenter/cxx.hpp"
#include "instrumenter/instrumenter.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

Value *decide(Instrumenter &instrumenter, const char *kind, Instruction &at, Value *condition) {
    IRBuilder<> builder(&at);
    return instrumenter.call(builder, "opr_branch", {instrumenter.site(kind, at), condition});
}

// The decision is the arm, not the value: cases that share their code are not told apart.
void mark_switch(Instrumenter &instrumenter, SwitchInst &choice) {
    IRBuilder<> builder(&choice);
    std::vector<BasicBlock *> arms{choice.getDefaultDest()};
    auto arm_of = [&](BasicBlock *target) {
        // `case 1: case 2:` can leave empty blocks that fall through.
        std::set<BasicBlock *> seen;
        while (target->size() == 1 && target->getSingleSuccessor() &&
               target->getSingleSuccessor()->phis().empty() && seen.insert(target).second)
            target = target->getSingleSuccessor();
        if (!is_contained(arms, target)) arms.push_back(target);
        return static_cast<uint64_t>(find(arms, target) - arms.begin());
    };
    Value *arm = builder.getInt64(0);
    for (const auto &entry : choice.cases())
        arm = builder.CreateSelect(builder.CreateICmpEQ(choice.getCondition(), entry.getCaseValue()),
                                   builder.getInt64(arm_of(entry.getCaseSuccessor())), arm);
    Value *pinned = instrumenter.call(builder, "opr_pin", {instrumenter.site("switch", choice), arm});
    SwitchInst *replacement = builder.CreateSwitch(pinned, arms[0]);
    for (size_t i = 1; i < arms.size(); i++) replacement->addCase(builder.getInt64(i), arms[i]);
    choice.eraseFromParent();
}

bool holds_pointer(const Type *type) {
    return type->isPointerTy() || any_of(type->subtypes(), holds_pointer);
}

bool may_reach_pointer(const GetElementPtrInst &address) {
    return holds_pointer(address.getResultElementType()) && any_of(address.users(), [](const User *user) {
               const auto *field = dyn_cast<GetElementPtrInst>(user);
               return !field || may_reach_pointer(*field);
           });
}

// Every pointer belongs to one known object, so an index that picks among pointers is concrete.
void pin_indexes(Instrumenter &instrumenter, GetElementPtrInst &address) {
    if (!may_reach_pointer(address)) return;
    IRBuilder<> builder(&address);
    for (Use &index : address.indices()) {
        if (isa<Constant>(index)) continue;
        Value *wide = builder.CreateSExtOrTrunc(index, builder.getInt64Ty());
        index.set(instrumenter.call(builder, "opr_pin", {instrumenter.site("pin", address), wide}));
    }
}

// The step budget counts decisions, so a loop that may have none is given one.
void mark_endless_loops(Instrumenter &instrumenter, Function &function) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> back_edges;
    FindFunctionBackedges(function, back_edges);
    auto decides = [](const BasicBlock *block) {
        return block->getTerminator()->getNumSuccessors() > 1 && !is_settled(*block->getTerminator());
    };
    for (auto [latch, header] : back_edges)
        if (!decides(latch) && !decides(header))
            decide(instrumenter, "loop", *const_cast<BasicBlock *>(latch)->getTerminator(),
                   ConstantInt::getTrue(function.getContext()));
}

} // namespace

void mark_decisions(Instrumenter &instrumenter, Function &function) {
    for (Instruction *instruction : instructions_of(function)) {
        if (is_settled(*instruction)) continue;
        if (auto *branch = dyn_cast<BranchInst>(instruction); branch && branch->isConditional()) {
            const char *kind = branch->getMetadata("nosanitize") ? "check" : "branch";
            branch->setCondition(decide(instrumenter, kind, *branch, branch->getCondition()));
        } else if (auto *choice = dyn_cast<SwitchInst>(instruction)) {
            mark_switch(instrumenter, *choice);
        } else if (auto *select = dyn_cast<SelectInst>(instruction);
                   select && select->getType()->isPointerTy()) {
            select->setCondition(decide(instrumenter, "branch", *select, select->getCondition()));
        } else if (auto *address = dyn_cast<GetElementPtrInst>(instruction)) {
            pin_indexes(instrumenter, *address);
        } else if (instruction->isIntDivRem() && instruction->getType()->isIntegerTy()) {
            Value *nonzero = IRBuilder<>(instruction).CreateIsNotNull(instruction->getOperand(1));
            if (nonzero != ConstantInt::getTrue(function.getContext()))
                instrumenter.check(*instruction, nonzero, OPR_DIVIDE_BY_ZERO);
        }
    }
    mark_endless_loops(instrumenter, function);
}

} // namespace opr
