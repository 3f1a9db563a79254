// Functions that the pack calls and does not define. One with no model runs unchecked, so those that would
// make a call depend on more than its arguments, or hand it memory of unknown size, are refused.
#include <dlfcn.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/cxx.hpp"
#include "instrumenter/instrumenter.hpp"
#include "instrumenter/library_uses.hpp"

using namespace llvm;

namespace opr {
namespace {

// What these return points into an argument, or is errno.
const std::set<StringRef> kReturnKnownMemory = {"__errno_location", "gmtime_r"};

// A pack is linked with the C library, its mathematics, and the compiler's helpers for complex numbers.
bool is_in_library(StringRef name) {
    static void *const libraries[] = {dlopen("libm.so.6", RTLD_LAZY), dlopen("libgcc_s.so.1", RTLD_LAZY)};
    return any_of(libraries, [&](void *library) { return library && dlsym(library, name.str().c_str()); });
}

void add_first_uses(const Value &used, SmallPtrSetImpl<const Value *> &seen,
                    std::vector<const Instruction *> &uses) {
    std::vector<const User *> users(used.user_begin(), used.user_end());
    for (const User *user : reverse(users)) {
        const auto *instruction = dyn_cast<Instruction>(user);
        if (!seen.insert(instruction ? instruction->getFunction() : user).second) continue;
        if (instruction)
            uses.push_back(instruction);
        else if (!user->getName().starts_with("opr.record"))
            add_first_uses(*user, seen, uses);
    }
}

// The first use in each function, also one through the initial value of a global.
std::vector<const Instruction *> first_uses(const Value &used) {
    SmallPtrSet<const Value *, 8> seen;
    std::vector<const Instruction *> uses;
    add_first_uses(used, seen, uses);
    return uses;
}

void refuse_uses(const Value &used, const Twine &why) {
    for (const Instruction *use : first_uses(used)) refuse(*use->getFunction(), use, why);
}

// The source says __builtin_readcyclecounter or __rdtsc, and not llvm.x86.rdtsc.
std::string spoken_name(StringRef name) {
    if (!name.consume_front("llvm.")) return demangle(name.str());
    name.consume_front("x86.");
    return name.split('.').first.str();
}

bool is_called(const Use &use) {
    const auto *call = dyn_cast<CallBase>(use.getUser());
    return call && call->isCallee(&use);
}

// A call through a pointer then reaches the model, like any other.
void add_thunk(Function &external) {
    Function *thunk = Function::Create(external.getFunctionType(), GlobalValue::InternalLinkage,
                                       external.getName() + ".thunk", external.getParent());
    thunk->setAttributes(external.getAttributes().removeFnAttributes(external.getContext()));
    external.replaceUsesWithIf(thunk, [](Use &use) { return !is_called(use); });
    IRBuilder<> builder(BasicBlock::Create(external.getContext(), "", thunk));
    std::vector<Value *> arguments;
    for (Argument &argument : thunk->args()) arguments.push_back(&argument);
    CallInst *call = builder.CreateCall(&external, arguments);
    call->setAttributes(thunk->getAttributes());
    if (call->getType()->isVoidTy())
        builder.CreateRetVoid();
    else
        builder.CreateRet(call);
}

void check_calls(const Function &external) {
    for (const User *user : external.users()) {
        const auto *call = cast<CallBase>(user);
        StringRef name = external.getName();
        if (call->getType()->isPointerTy() && !call->use_empty() && !kReturnKnownMemory.count(name))
            refuse(*call->getFunction(), call,
                   name + " has no model, so the memory that it returns cannot be checked");
    }
}

} // namespace

void prepare_externals(Instrumenter &instrumenter) {
    // Only one thread ever runs a pack.
    for (GlobalVariable &global : instrumenter.module.globals())
        if (global.hasInitializer()) global.setThreadLocal(false);
    for (Function &function : make_early_inc_range(instrumenter.module)) {
        if (function.getIntrinsicID() == Intrinsic::threadlocal_address) {
            for (User *user : make_early_inc_range(function.users())) {
                user->replaceAllUsesWith(user->getOperand(0));
                cast<Instruction>(user)->eraseFromParent();
            }
        }
        if (const char *why = function.isDeclaration() ? why_forbidden(function.getName()) : nullptr) {
            refuse_uses(function, spoken_name(function.getName()) + " " + why);
            continue;
        }
        if (!function.isDeclaration() || function.isIntrinsic()) continue;
        if (!all_of(function.uses(), is_called)) {
            if (function.isVarArg()) {
                refuse(function, nullptr,
                       function.getName() +
                           " takes variable arguments, so it cannot be called through a pointer");
                continue;
            }
            add_thunk(function);
        }
        if (!instrumenter.model_for(function.getName()) && is_in_library(function.getName()))
            check_calls(function);
    }
}

void refuse_undefined(const Module &operators, const Module &models) {
    for (const GlobalValue &value : operators.global_values()) {
        StringRef name = value.getName();
        if (!value.isDeclaration() || value.hasExternalWeakLinkage() || name.starts_with("llvm.")) continue;
        if (name.starts_with("opr_") || models.getNamedValue(name) || find_model(models, name) ||
            why_forbidden(name) || is_in_library(name))
            continue;
        refuse_uses(value, why_undefined(name));
    }
}

json::Array describe_library_uses(const Module &module, ArrayRef<std::string> operators) {
    json::Array described;
    for (const GlobalValue &value : module.global_values()) {
        StringRef name = value.getName();
        if (!value.isDeclaration() || why_forbidden(name) || !is_in_library(name)) continue;
        for (const Instruction *use : first_uses(value)) {
            json::Object entry = describe_use(*use, operators);
            entry["name"] = name.str();
            described.push_back(std::move(entry));
        }
    }
    return described;
}

} // namespace opr
