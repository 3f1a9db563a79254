#include "instrumenter/library.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/objects.hpp"

using namespace llvm;

namespace opr {
namespace {

constexpr StringLiteral kMark = "opr.library";

// A pack's own files have relative names, and what adapters add to them lies in one folder.
bool is_library_file(StringRef name) {
    name.consume_front("./");
    return name.starts_with("opr_support/") || name.contains("include/c++/") ||
           (name.starts_with("/usr/") && name.contains("/include/"));
}

// Such as an implicit destructor, whose only line is that of its class.
bool is_generated(const DISubprogram &program) {
    return program.isThunk() || (program.isArtificial() && program.getDeclaration());
}

// clang inlines some functions even when it does not optimize.
void move_inlined_lines_to_caller(Function &function) {
    for (Instruction *instruction : instructions_of(function)) {
        const DILocation *original = instruction->getDebugLoc().get(), *location = original;
        while (location && location->getInlinedAt() && is_library_file(location->getFilename()))
            location = location->getInlinedAt();
        if (location == original) continue;
        instruction->setDebugLoc(location);
        mark_as_library(*instruction);
#if LLVM_VERSION_MAJOR >= 19
        instruction->dropDbgRecords();
#endif
        if (isa<DbgInfoIntrinsic>(instruction)) instruction->eraseFromParent();
    }
}

// Hooks and models take a site first, and nothing else of theirs starts with a 32-bit constant.
bool takes_site(const CallInst &call) {
    const Function *callee = call.getCalledFunction();
    return callee && callee->getName().starts_with("opr_") && call.arg_size() > 0 &&
           isa<ConstantInt>(call.getArgOperand(0)) && call.getArgOperand(0)->getType()->isIntegerTy(32);
}

class Blamer {
public:
    explicit Blamer(Instrumenter &instrumenter) : instrumenter_(instrumenter) {
        Module &module = instrumenter.module;
        Constant *zero = ConstantInt::get(Type::getInt32Ty(module.getContext()), 0);
        caller_ = new GlobalVariable(module, zero->getType(), false, GlobalValue::InternalLinkage, zero,
                                     "opr.caller");
        may_point_to_library_ = any_of(module, [](const Function &function) {
            return !function.isDeclaration() && is_library(function) && function.hasAddressTaken();
        });
    }

    void visit_users(Function &function) {
        for (CallInst *call : calls_in(function))
            if (may_enter_library(*call))
                announce(*call,
                         takes_site(*call) ? call->getArgOperand(0) : instrumenter_.site("library", *call));
    }

    // A wrapper has no caller to blame, so it is given its operator's site.
    void visit_library(Function &function, Value *site) {
        if (!site) site = IRBuilder<>(after_allocas(function)).CreateLoad(caller_->getValueType(), caller_);
        for (CallInst *call : calls_in(function)) {
            if (takes_site(*call)) call->setArgOperand(0, site);
            // An earlier call may have run code of the user's, which announces its own lines.
            if (may_enter_library(*call)) announce(*call, site);
        }
    }

private:
    static std::vector<CallInst *> calls_in(Function &function) {
        std::vector<CallInst *> calls;
        for (Instruction *instruction : instructions_of(function))
            if (auto *call = dyn_cast<CallInst>(instruction)) calls.push_back(call);
        return calls;
    }

    bool may_enter_library(const CallInst &call) const {
        const auto *callee = dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
        if (!callee) return may_point_to_library_;
        if (!callee->isDeclaration()) return is_library(*callee);
        // qsort calls what it is given.
        return takes_site(call) &&
               any_of(call.args(), [](const Value *given) { return isa<Function>(given); });
    }

    void announce(CallInst &call, Value *site) { IRBuilder<>(&call).CreateStore(site, caller_); }

    Instrumenter &instrumenter_;
    GlobalVariable *caller_;
    bool may_point_to_library_;
};

} // namespace

void mark_as_library(Instruction &instruction) {
    instruction.setMetadata(kMark, MDNode::get(instruction.getContext(), {}));
}

bool is_marked_as_library(const Instruction &instruction) { return instruction.hasMetadata(kMark); }

const Instruction *user_code_reaching(const Function &function) {
    SetVector<const Value *> found;
    found.insert(&function);
    for (size_t next = 0; next < found.size(); next++)
        for (const User *user : found[next]->users()) {
            const auto *instruction = dyn_cast<Instruction>(user);
            if (instruction && !is_library(*instruction->getFunction())) return instruction;
            found.insert(instruction ? instruction->getFunction() : user);
        }
    return nullptr;
}

void hide_library(Module &module) {
    for (Function &function : module) {
        const DISubprogram *program = function.getSubprogram();
        if (!program || function.isDeclaration()) continue;
        if (is_library_file(program->getFilename()) || is_generated(*program))
            stripDebugInfo(function);
        else
            move_inlined_lines_to_caller(function);
    }
}

void blame_callers(Instrumenter &instrumenter, ArrayRef<std::string> operators) {
    Blamer blamer(instrumenter);
    for (Function &function : instrumenter.module) {
        if (function.isDeclaration()) continue;
        if (!is_library(function)) {
            blamer.visit_users(function);
            continue;
        }
        Value *site = nullptr;
        if (const auto *wrapper = find(operators, function.getName()); wrapper != operators.end())
            site = ConstantInt::get(Type::getInt32Ty(function.getContext()), wrapper - operators.begin());
        blamer.visit_library(function, site);
    }
}

} // namespace opr
