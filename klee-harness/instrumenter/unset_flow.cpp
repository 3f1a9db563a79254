// Spreads "may be unset" from its sources, which are some locals and malloc, until nothing more is reached.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/unset.hpp"

using namespace llvm;

namespace opr {
namespace {

// A map doubles its variable's share of the stack, so a function gets maps for only so many bytes.
constexpr uint64_t kMostMapped = 64 << 10, kMostMappedInRecursion = 1 << 10;

using CallTest = function_ref<bool(const CallInst &)>;

// Whether a function of the models makes such a call, itself or through others.
bool reaches(const Function &model, CallTest is_wanted, DenseSet<const Function *> &seen) {
    if (!seen.insert(&model).second) return false;
    return any_of(instructions(model), [&](const Instruction &instruction) {
        const auto *call = dyn_cast<CallInst>(&instruction);
        const Function *callee = call ? call->getCalledFunction() : nullptr;
        return call && (is_wanted(*call) || (callee && reaches(*callee, is_wanted, seen)));
    });
}

bool allocates_unset(const Instrumenter &instrumenter, const Function &callee) {
    if (!callee.isDeclaration()) return false;
    if (callee.getName() == "opr_stack_array") return true;
    const Function *model = instrumenter.model_for(callee.getName());
    DenseSet<const Function *> seen;
    auto makes_unset = [](const CallInst &call) {
        return call.getCalledOperand()->getName() == "opr_make_unset";
    };
    return model && reaches(*model, makes_unset, seen);
}

// As qsort does.
bool may_call_back(const Instrumenter &instrumenter, const Function &external) {
    if (external.isIntrinsic() || external.getName().starts_with("opr_")) return false;
    const Function *model = instrumenter.model_for(external.getName());
    if (!model)
        return any_of(external.args(), [](const Argument &each) { return each.getType()->isPointerTy(); });
    DenseSet<const Function *> seen;
    return reaches(
        *model, [](const CallInst &call) { return call.isIndirectCall(); }, seen);
}

} // namespace

Function *own_callee(const CallInst &call) {
    Function *callee = call.getCalledFunction();
    return callee && !callee->isDeclaration() ? callee : nullptr;
}

UnsetFlow::UnsetFlow(Instrumenter &instrumenter, ArrayRef<Function *> functions,
                     ArrayRef<std::string> operators)
    : layout_(instrumenter.module.getDataLayout()) {
    Module &module = instrumenter.module;
    const GlobalVariable *zeroed = module.getGlobalVariable("op_zeroed_memory", true);
    bool checks = !zeroed || zeroed->isDeclaration();
    Type *byte = Type::getInt8Ty(module.getContext());
    new GlobalVariable(module, byte, true, GlobalValue::ExternalLinkage, ConstantInt::get(byte, checks),
                       "opr_checks_unset");
    if (!checks) return;

    for (const std::string &symbol : operators) operators_.insert(module.getFunction(symbol));
    for (Function *function : functions) find_calls(instrumenter, *function);
    for (Function *function : functions) find_sources(instrumenter, *function);
    for (size_t known = 0; known != facts();) {
        known = facts();
        for (Function *function : functions)
            for (Instruction &instruction : instructions(*function)) follow(instruction);
    }
}

size_t UnsetFlow::facts() const {
    return values_.size() + locals_.size() + passed_.size() + returns_.size() + sharing_.size();
}

// The null function stands for any call through a pointer.
void UnsetFlow::find_calls(const Instrumenter &instrumenter, const Function &function) {
    auto add_call = [&](const Function *caller, const Function *callee) {
        callees_[caller].push_back(callee);
        callers_[callee].push_back(caller);
    };
    if (function.hasAddressTaken()) add_call(nullptr, &function);
    for (const Instruction &instruction : instructions(function)) {
        const auto *call = dyn_cast<CallBase>(&instruction);
        if (!call) continue;
        const Function *callee = call->getCalledFunction();
        if (!callee || !callee->isDeclaration())
            add_call(&function, callee);
        else if (may_call_back(instrumenter, *callee))
            add_call(&function, nullptr);
    }
}

bool UnsetFlow::may_recurse(const Function &function) const {
    SetVector<const Function *> below;
    below.set_union(callees_.lookup(&function));
    for (size_t next = 0; next < below.size(); next++) below.set_union(callees_.lookup(below[next]));
    return below.contains(&function);
}

void UnsetFlow::find_sources(const Instrumenter &instrumenter, Function &function) {
    uint64_t room = may_recurse(function) ? kMostMappedInRecursion : kMostMapped;
    auto consider = [&](Value &value) {
        std::optional<StaticObject> local = static_object(&value, layout_);
        if (!local) return;
        if (local->size > room) {
            too_large_.insert(&value);
            return;
        }
        room -= local->size;
        if (escapes(&value)) escaping_.insert(&value);
        if (!may_be_read_unset(value, function)) return;
        sources_[&value] = bytes_to_set(value, layout_);
        add_memory(&value, function);
    };
    for (Argument &parameter : function.args()) consider(parameter);
    for (Instruction &instruction : instructions(function)) {
        consider(instruction);
        const auto *call = dyn_cast<CallInst>(&instruction);
        if (call && call->getCalledFunction() && allocates_unset(instrumenter, *call->getCalledFunction()))
            share_with_callers(function);
    }
}

bool UnsetFlow::is_followed(Value *pointer) const {
    const Value *origin = origin_of(pointer);
    return !isa<Constant>(origin) && !too_large_.contains(origin);
}

bool UnsetFlow::may_point_at_unset(Value *pointer, const Function &function) const {
    if (!is_followed(pointer)) return false;
    std::optional<StaticObject> local = local_behind(pointer, layout_);
    return local && !escaping_.contains(local->base) ? locals_.contains(local->base)
                                                     : sharing_.contains(&function);
}

void UnsetFlow::add_memory(Value *pointer, const Function &function) {
    if (!is_followed(pointer)) return;
    std::optional<StaticObject> local = local_behind(pointer, layout_);
    if (local && !escaping_.contains(local->base))
        locals_.insert(local->base);
    else
        share_with_callers(function);
}

void UnsetFlow::share_with_callers(const Function &function) {
    for (std::vector<const Function *> waiting{&function}; !waiting.empty();) {
        const Function *next = waiting.back();
        waiting.pop_back();
        if (!above_sharing_.insert(next).second) continue;
        if (next) share_with_callees(*next);
        append_range(waiting, callers_.lookup(next));
    }
}

void UnsetFlow::share_with_callees(const Function &function) {
    for (std::vector<const Function *> waiting{&function}; !waiting.empty();) {
        const Function *next = waiting.back();
        waiting.pop_back();
        if (sharing_.insert(next).second) append_range(waiting, callees_.lookup(next));
    }
}

void UnsetFlow::follow(Instruction &instruction) {
    const Function &function = *instruction.getFunction();
    auto *call = dyn_cast<CallInst>(&instruction);
    bool from_operands = any_of(instruction.operands(), [&](const Use &use) { return may_be_unset(use); });
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
        if (may_point_at_unset(load->getPointerOperand(), function)) values_.insert(load);
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
        if (may_be_unset(store->getValueOperand())) add_memory(store->getPointerOperand(), function);
    } else if (auto *copy = dyn_cast<MemTransferInst>(&instruction)) {
        if (may_point_at_unset(copy->getRawSource(), function)) add_memory(copy->getRawDest(), function);
    } else if (isa<ReturnInst>(instruction)) {
        if (from_operands) returns_.insert(&function);
    } else if (call && !isa<IntrinsicInst>(call)) {
        follow_call(*call);
    } else if (from_operands && !instruction.isTerminator() && !instruction.isAtomic() &&
               !instruction.getType()->isVoidTy()) {
        values_.insert(&instruction);
    }
}

// What is passed to a function that can be called through a pointer, or returned by such a call, counts as
// set.
void UnsetFlow::follow_call(CallInst &call) {
    Function *callee = own_callee(call);
    if (!callee) return;
    const Function &caller = *call.getFunction();
    if (may_return_unset(*callee)) values_.insert(&call);
    for (Argument &parameter : callee->args()) {
        Value *argument = call.getArgOperand(parameter.getArgNo());
        if (parameter.hasStructRetAttr()) {
            if (may_point_at_unset(&parameter, *callee)) add_memory(argument, caller);
        } else if (callee->hasAddressTaken() || is_operator(*callee)) {
            continue; // It has callers that fill no mailbox.
        } else if (parameter.hasByValAttr()) {
            if (!may_point_at_unset(argument, caller) || !is_followed(&parameter)) continue;
            passed_.insert(&parameter);
            add_memory(&parameter, *callee);
        } else if (may_be_unset(argument)) {
            passed_.insert(&parameter);
            values_.insert(&parameter);
        }
    }
}

} // namespace opr
