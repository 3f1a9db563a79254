#include "engine/optimize.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <set>

#include "common/error.hpp"

namespace opr {
namespace {

constexpr unsigned kLargestInlined = 120, kLargestCaller = 4000; // Instructions.

std::vector<llvm::CallInst *> direct_calls(llvm::Function &function) {
    std::vector<llvm::CallInst *> calls;
    for (llvm::Instruction &instruction : llvm::instructions(function))
        if (auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction))
            if (call->getCalledFunction() && !call->getCalledFunction()->isDeclaration())
                calls.push_back(call);
    return calls;
}

} // namespace

struct Optimizer::State {
    llvm::FunctionAnalysisManager analyses;
    llvm::FunctionPassManager passes;
    std::map<llvm::Function *, std::vector<llvm::Function *>> callees; // As they were before any pass.
    std::map<llvm::Function *, bool> recursive;
    std::set<llvm::Function *> optimized;

    const std::vector<llvm::Function *> &load(llvm::Function &function) {
        auto [entry, is_new] = callees.try_emplace(&function);
        if (!is_new) return entry->second;
        if (llvm::Error error = function.materialize())
            throw BadInput("the pack's bitcode is damaged: " + llvm::toString(std::move(error)));
        llvm::stripDebugInfo(function);
        // The engine's arithmetic wraps, so no pass may assume that it does not.
        for (llvm::Instruction &instruction : llvm::instructions(function))
            instruction.dropPoisonGeneratingFlags();
        for (llvm::CallInst *call : direct_calls(function))
            entry->second.push_back(call->getCalledFunction());
        return entry->second;
    }

    bool is_recursive(llvm::Function &function) {
        if (auto known = recursive.find(&function); known != recursive.end()) return known->second;
        std::set<llvm::Function *> seen;
        std::vector<llvm::Function *> waiting{&function};
        while (!waiting.empty()) {
            llvm::Function *next = waiting.back();
            waiting.pop_back();
            for (llvm::Function *callee : load(*next))
                if (seen.insert(callee).second) waiting.push_back(callee);
        }
        return recursive[&function] = seen.contains(&function);
    }

    void run_passes(llvm::Function &function) {
        passes.run(function, analyses);
        analyses.clear();
    }
};

Optimizer::Optimizer() : state_(std::make_unique<State>()) {
    state_->analyses.registerPass([] { return llvm::AssumptionAnalysis(); });
    state_->analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
    state_->analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
    state_->analyses.registerPass([] { return llvm::TargetIRAnalysis(); });
    state_->analyses.registerPass([] { return llvm::TargetLibraryAnalysis(); });
    state_->passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
    state_->passes.addPass(llvm::EarlyCSEPass());
    state_->passes.addPass(llvm::SimplifyCFGPass());
    state_->passes.addPass(llvm::DCEPass());
}

Optimizer::~Optimizer() = default;

void Optimizer::optimize(llvm::Function &function) {
    if (!state_->optimized.insert(&function).second) return;
    state_->load(function);
    unsigned size = function.getInstructionCount();
    for (llvm::CallInst *call : direct_calls(function)) {
        llvm::Function &callee = *call->getCalledFunction();
        if (callee.isVarArg() || state_->is_recursive(callee)) continue;
        optimize(callee);
        unsigned more = callee.getInstructionCount();
        if (more > kLargestInlined || size + more > kLargestCaller) continue;
        llvm::InlineFunctionInfo info;
        if (llvm::InlineFunction(*call, info, false, nullptr, false).isSuccess()) size += more;
    }
    state_->run_passes(function);
}

} // namespace opr
