#include "instrumenter/cxx.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "instrumenter/library.hpp"
#include "instrumenter/link.hpp"
#include "instrumenter/objects.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

constexpr StringLiteral kSettled = "opr.settled", kHiddenResult = "opr-result";

// Changes the attributes of every function, and of every call.
void change_attributes(Module &module, function_ref<AttributeList(AttributeList, bool is_external)> change) {
    for (Function &function : module) {
        if (!function.isIntrinsic())
            function.setAttributes(change(function.getAttributes(), function.isDeclaration()));
        for (Instruction *instruction : instructions_of(function)) {
            auto *call = dyn_cast<CallBase>(instruction);
            if (!call || isa<IntrinsicInst>(call)) continue;
            const Function *callee = call->getCalledFunction();
            call->setAttributes(change(call->getAttributes(), callee && callee->isDeclaration()));
        }
    }
}

// clang promises the optimizer that `this` and references are valid, and that it may leave out a `new`. The
// checks that find a broken promise would then be gone from one of a pack's libraries.
AttributeList without_promises(LLVMContext &context, AttributeList list) {
    for (unsigned index : list.indexes()) {
        for (Attribute::AttrKind kind :
             {Attribute::NonNull, Attribute::Dereferenceable, Attribute::DereferenceableOrNull,
              Attribute::NoAlias, Attribute::Returned, Attribute::Builtin, Attribute::AllocSize,
              Attribute::AllocAlign})
            list = list.removeAttributeAtIndex(context, index, kind);
        if (!list.hasAttributeAtIndex(index, Attribute::ByVal))
            list = list.removeAttributeAtIndex(context, index, Attribute::Alignment);
    }
    return list;
}

// To the bounds checks, a struct that is returned is an object of the callee's. In C++ it is often part of a
// larger object, and may keep its own address, as a short string does. So they are shown a plain pointer.
AttributeList hide_result(LLVMContext &context, AttributeList list) {
    unsigned index = 0;
    if (!list.hasAttrSomewhere(Attribute::StructRet, &index)) return list;
    return list.removeAttributeAtIndex(context, index, Attribute::StructRet)
        .addAttributeAtIndex(context, index, kHiddenResult);
}

// A debugger finds a returned struct by the calling convention.
AttributeList show_result(LLVMContext &context, AttributeList list) {
    for (unsigned index : list.indexes())
        if (list.hasAttributeAtIndex(index, kHiddenResult))
            return list.removeAttributeAtIndex(context, index, kHiddenResult)
                .addAttributeAtIndex(context, index,
                                     Attribute::getWithStructRetType(context, Type::getInt8Ty(context)));
    return list;
}

// The library checks its preconditions (_GLIBCXX_ASSERTIONS), and quotes the one that failed.
unsigned fault_of_precondition(StringRef condition) {
    for (StringRef sign : {"size()", "empty()", "_M_len", "_Nm"})
        if (condition.contains(sign)) return OPR_INDEX_OUT_OF_BOUNDS;
    return condition.contains("pointer()") || condition.contains("nullptr") ? OPR_NULL_DEREFERENCE
                                                                            : OPR_UNDEFINED_BEHAVIOUR;
}

void lower_precondition(CallInst &call) {
    StringRef condition;
    getConstantStringInfo(call.getArgOperand(call.arg_size() - 1), condition);
    IRBuilder<> builder(&call);
    FunctionCallee fail =
        call.getModule()->getOrInsertFunction("op_cxx_fault", builder.getVoidTy(), builder.getInt32Ty());
    builder.CreateCall(fail, {builder.getInt32(fault_of_precondition(condition))});
    call.eraseFromParent();
}

void lower_instruction(Instruction &instruction) {
    // Only one thread ever runs a pack.
    if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
        lowerAtomicRMWInst(update);
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
        lowerAtomicCmpXchgInst(exchange);
    } else if (isa<FenceInst>(instruction)) {
        instruction.eraseFromParent();
    } else if (auto *call = dyn_cast<CallInst>(&instruction); call && call->getCalledFunction()) {
        if (call->getIntrinsicID() == Intrinsic::is_constant) {
            // The answer would depend on the optimizer.
            call->replaceAllUsesWith(ConstantInt::getFalse(call->getContext()));
            call->eraseFromParent();
        } else if (call->getCalledFunction()->getName().contains("__glibcxx_assert_fail")) {
            lower_precondition(*call);
        }
    }
}

// A string asks `source < data || data + size < source` to learn whether it is given a part of itself. Which
// half says no depends on where objects lie, which differs from run to run. Asked as one question, it does
// not.
void join_overlap_test(Function &function) {
    auto *first_half = dyn_cast<BranchInst>(function.getEntryBlock().getTerminator());
    if (!first_half || !first_half->isConditional()) return;
    auto *answer = dyn_cast<PHINode>(&first_half->getSuccessor(0)->front());
    if (!answer || !answer->getType()->isIntegerTy(1)) return;
    Use &second_half = answer->getOperandUse(1 - answer->getBasicBlockIndex(&function.getEntryBlock()));
    IRBuilder<> builder(answer->getIncomingBlock(second_half)->getTerminator());
    second_half.set(builder.CreateOr(first_half->getCondition(), second_half));
    first_half->setCondition(builder.getFalse());
}

// A short string's bytes lie beside its pointer and its length. After a write at an unknown place there, an
// engine would know neither of those. So a string's new length and the place of an edit are pinned, as the
// size of the copy that goes with them already is.
void pin_string_position(Function &function) {
    static const Regex kEdits(
        "^_ZNSt7__cxx1112basic_stringIc.*_M_(set_length|erase|mutate|replace|replace_aux)Em");
    if (!kEdits.match(function.getName())) return;
    Argument *position = function.getArg(1);
    FunctionCallee pin =
        function.getParent()->getOrInsertFunction("op_cxx_pin", position->getType(), position->getType());
    CallInst *pinned = IRBuilder<>(after_allocas(function)).CreateCall(pin, {position});
    position->replaceUsesWithIf(pinned, [&](const Use &use) { return use.getUser() != pinned; });
}

// clang notes in variables of its own which destructors are due, and where to go on after them.
bool is_bookkeeping(const Value *value, SmallPtrSetImpl<const Value *> &seen) {
    if (isa<ConstantInt>(value) || !seen.insert(value).second) return true;
    if (const auto *merge = dyn_cast<PHINode>(value))
        return all_of(merge->incoming_values(),
                      [&](const Value *each) { return is_bookkeeping(each, seen); });
    const auto *load = dyn_cast<LoadInst>(value);
    const auto *variable = load ? dyn_cast<AllocaInst>(load->getPointerOperand()) : nullptr;
    return variable && !variable->isUsedByMetadata() && all_of(variable->users(), [](const User *user) {
               const auto *store = dyn_cast<StoreInst>(user);
               return store ? isa<ConstantInt>(store->getValueOperand()) : isa<LoadInst>(user);
           });
}

void settle_bookkeeping(Function &function) {
    for (BasicBlock &block : function) {
        Instruction &branch = *block.getTerminator();
        SmallPtrSet<const Value *, 4> seen;
        if (isa<BranchInst, SwitchInst>(branch) && branch.getNumSuccessors() > 1 &&
            is_bookkeeping(branch.getOperand(0), seen))
            mark_as_settled(branch);
    }
}

} // namespace

bool has_cxx(const Module &module) {
    return any_of(module.debug_compile_units(), [](const DICompileUnit *unit) {
        return dwarf::isCPlusPlus(static_cast<dwarf::SourceLanguage>(unit->getSourceLanguage()));
    });
}

bool has_cxx_name(const Function &function) { return function.getName().starts_with("_Z"); }

void mark_as_settled(Instruction &branch) {
    branch.setMetadata(kSettled, MDNode::get(branch.getContext(), {}));
}

bool is_settled(const Instruction &branch) { return branch.hasMetadata(kSettled); }

void prepare_cxx(Instrumenter &instrumenter) {
    Module &module = instrumenter.module;
    if (!has_cxx(module)) return;
    // A constructor often has a second name, and only a call of the function itself counts as direct.
    for (GlobalAlias &alias : module.aliases()) alias.replaceAllUsesWith(alias.getAliasee());
    change_attributes(module, [&](AttributeList list, bool is_external) {
        list = without_promises(module.getContext(), list);
        return is_external ? list : hide_result(module.getContext(), list);
    });
    for (Function &function : module) {
        if (function.isDeclaration()) continue;
        note_scopes(function);
        for (Instruction *instruction : instructions_of(function)) lower_instruction(*instruction);
        if (is_library(function) && function.getName().contains("_M_disjunct")) join_overlap_test(function);
        pin_string_position(function);
    }
    inline_templates(module);
    lower_unwinding(module);
    prune(module, [](const GlobalValue &) { return true; });
    for (Function &function : module) settle_bookkeeping(function);
}

void finish_cxx(Instrumenter &instrumenter) {
    Module &module = instrumenter.module;
    if (!has_cxx(module)) return;
    for (Function &function : module) check_scopes(instrumenter, function);
    change_attributes(module,
                      [&](AttributeList list, bool) { return show_result(module.getContext(), list); });
}

} // namespace opr
