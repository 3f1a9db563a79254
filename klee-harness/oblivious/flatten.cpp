#include "oblivious/flatten.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "oblivious/library.hpp"

using namespace llvm;

namespace opr::oblivious {
namespace {

// So many instructions may be copied into one operator.
constexpr size_t kMostInlined = 200'000;
// Recursion through a pointer would go on for ever.
constexpr int kMostRounds = 8;

std::vector<CallBase *> direct_calls(Function &function) {
    std::vector<CallBase *> calls;
    for (Instruction &instruction : instructions(function))
        if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
            calls.push_back(call);
    return calls;
}

bool catches(Function &function) {
    return any_of(direct_calls(function),
                  [](CallBase *call) { return call->getCalledFunction()->getName() == "__cxa_begin_catch"; });
}

// An exception that nothing catches is a fault, so what runs on its way out does not count.
void drop_unwinding(Function &function) {
    for (CallBase *call : direct_calls(function))
        if (auto *invoke = dyn_cast<InvokeInst>(call)) changeToCall(invoke);
}

// As in a pack. Otherwise LLVM could take a variable that was never written to be whatever suits it.
void zero_locals(Function &function) {
    for (Instruction &instruction : function.getEntryBlock()) {
        auto *local = dyn_cast<AllocaInst>(&instruction);
        if (!local || !local->isStaticAlloca()) continue;
        IRBuilder<> builder(local->getNextNode());
        uint64_t size = local->getAllocationSize(function.getParent()->getDataLayout())->getFixedValue();
        builder.CreateMemSet(local, builder.getInt8(0), size, MaybeAlign());
    }
}

void promote_locals(Function &function) {
    FunctionAnalysisManager analyses;
    analyses.registerPass([] { return AssumptionAnalysis(); });
    analyses.registerPass([] { return DominatorTreeAnalysis(); });
    analyses.registerPass([] { return PassInstrumentationAnalysis(); });
    analyses.registerPass([] { return TargetIRAnalysis(); });
    SROAPass(SROAOptions::PreserveCFG).run(function, analyses);
}

// Clang puts a check after each call that must not return. That fault is never reached, and would make the
// way to op_raise look like a way to a fault.
void cut_after_endings(Function &function) {
    for (BasicBlock &block : function) {
        auto ending = find_if(block, ends_the_call);
        if (ending != block.end() && !ending->isTerminator()) changeToUnreachable(ending->getNextNode());
    }
}

} // namespace

Flattener::Flattener(Module &module) {
    stripNonLineTableDebugInfo(module);
    CallGraph graph(module);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
        if (component.hasCycle())
            for (const CallGraphNode *node : *component) obstacles_[node->getFunction()] = "is recursive";
    for (Function &function : module) {
        if (function.isDeclaration()) continue;
        if (function.isVarArg()) obstacles_[&function] = "takes variable arguments";
        if (catches(function)) obstacles_[&function] = "catches exceptions";
        if (obstacles_.contains(&function)) continue;
        drop_unwinding(function);
        zero_locals(function);
        promote_locals(function);
    }
}

void Flattener::flatten(Function &function) const {
    size_t inlined = 0;
    auto inline_calls = [&] {
        size_t before = inlined;
        for (CallBase *call : direct_calls(function)) {
            Function &callee = *call->getCalledFunction();
            if (callee.isDeclaration() || obstacles_.contains(&callee) || inlined > kMostInlined) continue;
            InlineFunctionInfo info;
            if (InlineFunction(*call, info, false, nullptr, false).isSuccess())
                inlined += callee.getInstructionCount();
        }
        return inlined > before;
    };
    // A call through a pointer may become a direct one once the pointer has left memory.
    for (int round = 0; round < kMostRounds && inline_calls(); round++) {
        while (inline_calls()) continue;
        promote_locals(function);
    }
    cut_after_endings(function);
}

std::string Flattener::obstacle(const Function &callee) const {
    auto known = obstacles_.find(&callee);
    return known == obstacles_.end() ? "makes the operator too large to follow" : known->second;
}

} // namespace opr::oblivious
