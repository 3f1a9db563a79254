// Makes a call depend on its arguments alone: zeroed locals, fresh globals, and one stack limit in every
// build.
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include "instrumenter/unset.hpp"

using namespace llvm;

namespace opr {
namespace {

constexpr uint64_t kLargestFrame = 1 << 20;

uint64_t locals_size(Function &function) {
    uint64_t bytes = 0;
    for (Instruction &instruction : function.getEntryBlock())
        if (auto object = static_object(&instruction, function.getParent()->getDataLayout());
            object && !is_bookkeeping(instruction))
            bytes += object->size;
    return bytes;
}

} // namespace

void zero_locals(Function &function) {
    if (locals_size(function) > kLargestFrame)
        refuse(function, nullptr, function.getName() + " has more than 1 MiB of local variables; use malloc");
    Instruction *body = after_allocas(function);
    IRBuilder<> builder(body);
    builder.SetCurrentDebugLocation({}); // A debugger's breakpoint on the function comes after this.
    auto zero = [&](Value &base, Type *type) {
        // A long double has padding too.
        Instruction *zeroing = nullptr;
        if (type->isAggregateType() || type->isX86_FP80Ty())
            zeroing = builder.CreateMemSet(&base, builder.getInt8(0),
                                           function.getParent()->getDataLayout().getTypeAllocSize(type),
                                           MaybeAlign());
        else
            zeroing = builder.CreateStore(Constant::getNullValue(type), &base);
        zeroing->setMetadata(kZeroing, MDNode::get(function.getContext(), {}));
    };
    for (Instruction *instruction : instructions_of(function))
        if (auto *local = dyn_cast<AllocaInst>(instruction)) {
            if (body->comesBefore(local)) local->moveBefore(&function.getEntryBlock().front());
            zero(*local, local->getAllocatedType());
        }
}

void limit_recursion(Instrumenter &instrumenter, ArrayRef<Function *> functions) {
    std::set<const Function *> recursive;
    CallGraph graph(instrumenter.module);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
        if (component.hasCycle())
            for (const CallGraphNode *node : *component) recursive.insert(node->getFunction());
    for (Function *function : functions) {
        if (!recursive.count(function) && !function->hasAddressTaken()) continue;
        IRBuilder<> builder(after_allocas(*function));
        builder.SetCurrentDebugLocation({});
        // More than an unoptimized frame takes, spills included. Following unset bits is not charged, so
        // that a program recurses as deep with that check as without. The stack has room to spare for it.
        auto own = static_cast<uint64_t>(count_if(instructions(*function), std::not_fn(is_bookkeeping)));
        Value *frame = builder.getInt64(64 + locals_size(*function) + 4 * own);
        instrumenter.call(builder, "opr_descend", {instrumenter.site("check", *function, nullptr), frame});
        for (BasicBlock &block : *function) {
            if (!isa<ReturnInst>(block.getTerminator())) continue;
            builder.SetInsertPoint(block.getTerminator());
            instrumenter.call(builder, "opr_ascend", {frame});
        }
    }
}

void reset_globals(Instrumenter &instrumenter) {
    Module &module = instrumenter.module;
    IRBuilder<> builder(module.getContext());
    Function *reset = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                       GlobalValue::ExternalLinkage, "opr_reset_globals", module);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", reset));
    std::vector<GlobalVariable *> writable;
    for (GlobalVariable &global : module.globals())
        if (global.hasInitializer() && !global.isConstant() && !global.getName().starts_with("llvm.") &&
            !global.getName().starts_with(kBookkeeping))
            writable.push_back(&global);
    for (GlobalVariable *global : writable) {
        Type *type = global->getValueType();
        uint64_t size = module.getDataLayout().getTypeAllocSize(type);
        if (global->getInitializer()->isNullValue()) {
            builder.CreateMemSet(global, builder.getInt8(0), size, MaybeAlign());
        } else {
            auto *initial = new GlobalVariable(module, type, true, GlobalValue::PrivateLinkage,
                                               global->getInitializer(), "opr.initial");
            builder.CreateMemCpy(global, MaybeAlign(), initial, MaybeAlign(), size);
        }
        SmallVector<DIGlobalVariableExpression *> described;
        global->getDebugInfo(described);
        if (described.empty()) continue;
        const DIGlobalVariable *variable = described.front()->getVariable();
        StringRef file = variable->getFilename();
        file.consume_front("./");
        instrumenter.globals.push_back(json::Object{
            {"name", variable->getName().str()}, {"file", file.str()}, {"line", variable->getLine()}});
    }
    builder.CreateRetVoid();
}

} // namespace opr
