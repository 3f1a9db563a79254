#include "engine/optimize.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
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

// The operand before it was widened from `type` with zeros, if it was.
llvm::Value *unwidened(llvm::Value *operand, llvm::Type *type) {
    if (auto *widened = llvm::dyn_cast<llvm::ZExtInst>(operand))
        return widened->getSrcTy() == type ? widened->getOperand(0) : nullptr;
    auto *number = llvm::dyn_cast<llvm::ConstantInt>(operand);
    if (!number || !number->getValue().isIntN(type->getIntegerBitWidth())) return nullptr;
    return llvm::ConstantInt::get(type, number->getValue().trunc(type->getIntegerBitWidth()));
}

// C widens bytes and bools to int before it compares or combines them. The simplifier would undo that on
// every path; doing so once here saves many of the terms that a path over text makes.
void narrow_operations(llvm::Function &function) {
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        auto *compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
        if (!compare && !instruction.isBitwiseLogicOp()) continue;
        auto *widened = llvm::dyn_cast<llvm::ZExtInst>(instruction.getOperand(0));
        if (!widened || !widened->getSrcTy()->isIntegerTy()) continue;
        llvm::Value *a = widened->getOperand(0), *b = unwidened(instruction.getOperand(1), a->getType());
        if (!b) continue;
        llvm::IRBuilder<> builder(&instruction);
        instruction.replaceAllUsesWith(
            compare ? builder.CreateICmp(compare->getUnsignedPredicate(), a, b)
                    : builder.CreateZExt(builder.CreateBinOp(
                                             llvm::cast<llvm::BinaryOperator>(instruction).getOpcode(), a, b),
                                         instruction.getType()));
    }
}

} // namespace

std::string without_alias(std::string_view symbol) {
    llvm::StringRef name = symbol;
    for (const char *prefix : {"__isoc99_", "__isoc23_"}) name.consume_front(prefix);
    return name.str();
}

struct Optimizer::State {
    llvm::FunctionAnalysisManager analyses;
    llvm::FunctionPassManager passes;
    std::map<llvm::Function *, std::vector<llvm::Function *>> callees; // As they were before any pass.
    std::map<llvm::Function *, bool> recursive;
    std::set<llvm::Function *> optimized;
    std::map<uint64_t, std::string> modelled_calls; // By site.

    void note_if_modelled(const llvm::CallInst &call) {
        llvm::StringRef name = call.getCalledFunction()->getName();
        if (!name.consume_front("opr_model_")) return;
        if (auto *site = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0)))
            modelled_calls.try_emplace(site->getZExtValue(), without_alias(name));
    }

    const std::vector<llvm::Function *> &load(llvm::Function &function) {
        auto [entry, is_new] = callees.try_emplace(&function);
        if (!is_new) return entry->second;
        if (llvm::Error error = function.materialize())
            throw BadInput("the pack's bitcode is damaged: " + llvm::toString(std::move(error)));
        llvm::stripDebugInfo(function);
        // The engine's arithmetic wraps, so no pass may assume that it does not.
        for (llvm::Instruction &instruction : llvm::instructions(function))
            instruction.dropPoisonGeneratingFlags();
        for (llvm::CallInst *call : direct_calls(function)) {
            entry->second.push_back(call->getCalledFunction());
            note_if_modelled(*call);
        }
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
        narrow_operations(function);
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

std::optional<std::string> Optimizer::modelled_call_at(uint32_t site) const {
    auto found = state_->modelled_calls.find(site);
    if (found == state_->modelled_calls.end()) return std::nullopt;
    return found->second;
}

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
