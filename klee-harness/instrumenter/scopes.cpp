// Sees the use of a local variable or a temporary after its scope has ended.
//
//     std::string_view name = first + " " + last;     // The sum is short, so its bytes are on the stack.
//     return name[0];                                 // use-after-free
//
// clang marks where each variable's life starts and ends. Those marks would let the optimizer overlay
// variables, and would make each seem to escape, so they are replaced by notes. Once the bounds checks have
// given some of the variables a record, the notes of those become calls that open and close the record
// (models/cxx.c).
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/cxx.hpp"
#include "instrumenter/library.hpp"

using namespace llvm;

namespace opr {
namespace {

// A variable and the notes about it share one distinct node of metadata.
constexpr StringLiteral kVariable = "opr.variable", kStart = "opr.start", kEnd = "opr.end";

DenseMap<const MDNode *, Value *> records_by_variable(Function &function) {
    DenseMap<const MDNode *, Value *> records;
    for (Instruction &instruction : instructions(function)) {
        auto *push = dyn_cast<CallInst>(&instruction);
        if (!push || push->getCalledOperand()->getName() != "opr_push") continue;
        auto *variable = dyn_cast<AllocaInst>(push->getArgOperand(1));
        if (variable && variable->hasMetadata(kVariable))
            records[variable->getMetadata(kVariable)] = push->getArgOperand(0);
    }
    return records;
}

// What lies at a dead variable's address once its function has returned differs between a pack's libraries.
// So a returned pointer to one, alone or in a view, is moved to a freed block.
Value *outlive(Instrumenter &instrumenter, Instruction &before, Value *value) {
    IRBuilder<> builder(&before);
    if (isa<Constant>(value)) return value;
    if (value->getType()->isPointerTy())
        return instrumenter.call(builder, "opr_outlive", {instrumenter.site("check", before), value});
    if (auto *pair = dyn_cast<StructType>(value->getType()))
        for (unsigned i = 0; i < pair->getNumElements(); i++)
            if (pair->getElementType(i)->isPointerTy())
                value = builder.CreateInsertValue(
                    value, outlive(instrumenter, before, builder.CreateExtractValue(value, i)), i);
    return value;
}

void guard_returns(Instrumenter &instrumenter, Function &function) {
    for (BasicBlock &block : function) {
        auto *leave = dyn_cast<ReturnInst>(block.getTerminator());
        if (!leave || !leave->getReturnValue()) continue;
        // The records must still be there.
        auto pop = find_if(block, [](const Instruction &instruction) {
            const auto *call = dyn_cast<CallInst>(&instruction);
            return call && call->getCalledOperand()->getName() == "opr_pop";
        });
        if (pop != block.end()) leave->setOperand(0, outlive(instrumenter, *pop, leave->getReturnValue()));
    }
}

} // namespace

void note_scopes(Function &function) {
    for (Instruction *instruction : instructions_of(function)) {
        if (!instruction->isLifetimeStartOrEnd()) continue;
        auto *mark = cast<IntrinsicInst>(instruction);
        auto *variable = dyn_cast<AllocaInst>(mark->getArgOperand(1));
        if (variable && !is_library(function)) {
            if (!variable->hasMetadata(kVariable))
                variable->setMetadata(kVariable, MDNode::getDistinct(function.getContext(), {}));
            CallInst *note = IRBuilder<>(mark).CreateIntrinsic(Intrinsic::donothing, {}, {});
            note->setMetadata(mark->getIntrinsicID() == Intrinsic::lifetime_start ? kStart : kEnd,
                              variable->getMetadata(kVariable));
        }
        mark->eraseFromParent();
    }
}

void check_scopes(Instrumenter &instrumenter, Function &function) {
    DenseMap<const MDNode *, Value *> records = records_by_variable(function);
    for (Instruction *note : instructions_of(function)) {
        const MDNode *start = note->getMetadata(kStart), *end = note->getMetadata(kEnd);
        if (!start && !end) continue;
        IRBuilder<> builder(note);
        if (Value *record = records.lookup(start ? start : end))
            instrumenter.call(builder, start ? "opr_start_scope" : "opr_end_scope", {record});
        note->eraseFromParent();
    }
    if (!records.empty()) guard_returns(instrumenter, function);
}

} // namespace opr
