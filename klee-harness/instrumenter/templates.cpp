// Inlines the small functions of C++'s library, before any check is added.
//
// Unoptimized, `v[i]` is a nest of calls that pass `this` along, and each would look up the vector's object
// and check it again. Inlined, what remains is the library's own test of the index, and the read. Nothing
// here merges or removes a branch that depends on a value, and the user's variables stay in memory for gdb.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "instrumenter/cxx.hpp"
#include "instrumenter/library.hpp"
#include "instrumenter/objects.hpp"

using namespace llvm;

namespace opr {
namespace {

// In instructions. Accessors and iterators are below this, and what allocates or loops is mostly above.
constexpr unsigned kLargestInlined = 30;

bool is_template(const Function &function) {
    return !function.isDeclaration() && is_library(function) && has_cxx_name(function);
}

// A variable that is kept in a register has no memory to start from zero, and must not hold what was there.
void zero_variables(Function &function) {
    IRBuilder<> builder(after_allocas(function));
    const DataLayout &layout = function.getParent()->getDataLayout();
    for (Instruction &instruction : make_range(function.getEntryBlock().begin(), builder.GetInsertPoint())) {
        if (!isa<AllocaInst>(instruction)) break;
        if (std::optional<StaticObject> variable = static_object(&instruction, layout))
            builder.CreateMemSet(variable->base, builder.getInt8(0), variable->size, MaybeAlign());
    }
}

// Folds what is constant, such as the tests of whether the compiler is evaluating the function itself.
void fold_constants(Function &function) {
    for (bool changed = true; changed;) {
        changed = EliminateUnreachableBlocks(function);
        for (BasicBlock &block : make_early_inc_range(function)) changed |= MergeBlockIntoPredecessor(&block);
        for (BasicBlock &block : function) {
            changed |= SimplifyInstructionsInBlock(&block);
            changed |= ConstantFoldTerminator(&block);
        }
    }
}

class Inliner {
public:
    Inliner() { PassBuilder().registerFunctionAnalyses(analyses_); }

    // Callees go first, so that each is as small as it can be when its size is judged.
    void visit(Function &function) {
        if (!started_.insert(&function).second) return;
        for (Instruction *instruction : instructions_of(function)) instruction->dropPoisonGeneratingFlags();
        if (is_template(function)) zero_variables(function);
        for (Instruction *instruction : instructions_of(function))
            if (auto *call = dyn_cast<CallBase>(instruction)) consider(*call);
        if (is_template(function)) simplify(function);
    }

private:
    void consider(CallBase &call) {
        Function *callee = call.getCalledFunction();
        if (!callee || !is_template(*callee)) return;
        visit(*callee);
        // rounds.cpp knows a table of best costs by its calls of std::min and std::max.
        if (!small_.contains(callee) || (is_standard_extreme(*callee) && !is_template(*call.getFunction())))
            return;
        InlineFunctionInfo info;
        InlineFunction(call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    }

    void simplify(Function &function) {
        fold_constants(function);
        SROAPass(SROAOptions::PreserveCFG).run(function, analyses_);
        analyses_.clear();
        fold_constants(function);
        for (Instruction *instruction : instructions_of(function)) mark_as_library(*instruction);
        if (function.getInstructionCount() <= kLargestInlined && !function.isVarArg())
            small_.insert(&function);
    }

    FunctionAnalysisManager analyses_;
    SmallPtrSet<const Function *, 32> started_, small_;
};

} // namespace

void inline_templates(Module &module) {
    Inliner inliner;
    for (Function &function : module)
        if (!function.isDeclaration()) inliner.visit(function);
}

} // namespace opr
