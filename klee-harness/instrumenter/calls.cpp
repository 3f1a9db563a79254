// Calls that end a call become faults, and what needs a size at run time becomes a call that has a model.
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/instrumenter.hpp"
#include "instrumenter/objects.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

unsigned fault_of(StringRef callee) {
    if (!callee.consume_front("__ubsan_handle_"))
        return StringSwitch<unsigned>(callee)
            .Cases("op_assertion_failed", "__assert_fail", OPR_ASSERTION_FAILED)
            .Cases("abort", "exit", "_exit", "_Exit", "llvm.trap", "llvm.debugtrap", OPR_CRASH)
            .Default(OPR_NO_FAULT);
    return StringSwitch<unsigned>(callee)
        .StartsWith("divrem_overflow", OPR_DIVISION_OVERFLOW)
        .StartsWith("add_overflow", OPR_SIGNED_OVERFLOW)
        .StartsWith("sub_overflow", OPR_SIGNED_OVERFLOW)
        .StartsWith("mul_overflow", OPR_SIGNED_OVERFLOW)
        .StartsWith("negate_overflow", OPR_SIGNED_OVERFLOW)
        .StartsWith("shift_out_of_bounds", OPR_INVALID_SHIFT)
        .StartsWith("float_cast_overflow", OPR_FLOAT_CAST_OVERFLOW)
        .StartsWith("out_of_bounds", OPR_INDEX_OUT_OF_BOUNDS)
        .Default(OPR_UNDEFINED_BEHAVIOUR);
}

// For a copy of a constant size between constant places.
bool overlaps(const MemCpyInst &copy, uint64_t size, const DataLayout &layout) {
    APInt to(64, 0), from(64, 0);
    const Value *target = copy.getRawDest()->stripAndAccumulateConstantOffsets(layout, to, true);
    const Value *source = copy.getRawSource()->stripAndAccumulateConstantOffsets(layout, from, true);
    return target == source && to != from && (to - from).abs().ult(size);
}

// A program's own memcpy may be made of such copies, and must not be called for them.
StringRef function_for(const MemIntrinsic &operation) {
    if (isa<MemSetInst>(operation)) return "memset";
    const Function *named = operation.getModule()->getFunction("memcpy");
    return isa<MemCpyInst>(operation) && (!named || named->isDeclaration()) ? "memcpy" : "memmove";
}

// clang uses these for every struct assignment, and most of those need no check.
void lower_unless_safe(Instrumenter &instrumenter, MemIntrinsic &operation) {
    const auto *size = dyn_cast<ConstantInt>(operation.getLength());
    auto *transfer = dyn_cast<MemTransferInst>(&operation);
    const auto *copy = dyn_cast<MemCpyInst>(&operation);
    const DataLayout &layout = instrumenter.module.getDataLayout();
    if (size && always_fits(operation.getRawDest(), size->getZExtValue(), true, layout) &&
        (!transfer || always_fits(transfer->getRawSource(), size->getZExtValue(), false, layout)) &&
        !(copy && overlaps(*copy, size->getZExtValue(), layout)))
        return;
    IRBuilder<> builder(&operation);
    Value *second = transfer
                        ? transfer->getRawSource()
                        : builder.CreateZExt(cast<MemSetInst>(operation).getValue(), builder.getInt32Ty());
    FunctionCallee plain =
        instrumenter.module.getOrInsertFunction(function_for(operation), builder.getPtrTy(),
                                                builder.getPtrTy(), second->getType(), builder.getInt64Ty());
    builder.CreateCall(plain, {operation.getRawDest(), second,
                               builder.CreateZExt(operation.getLength(), builder.getInt64Ty())});
    operation.eraseFromParent();
}

void move_to_heap(Instrumenter &instrumenter, AllocaInst &array) {
    IRBuilder<> builder(&array);
    uint64_t element = instrumenter.module.getDataLayout().getTypeAllocSize(array.getAllocatedType());
    // Capped first, so that the product cannot wrap around to a small size.
    Value *count = builder.CreateZExt(array.getArraySize(), builder.getInt64Ty()),
          *cap = builder.getInt64(UINT32_MAX);
    Value *size = builder.CreateMul(builder.CreateSelect(builder.CreateICmpULT(count, cap), count, cap),
                                    builder.getInt64(element));
    array.replaceAllUsesWith(
        instrumenter.call(builder, "opr_stack_array", {instrumenter.site("pin", array), size}));
    array.eraseFromParent();
}

void rewrite_call(Instrumenter &instrumenter, CallInst &call) {
    if (call.isInlineAsm()) refuse(*call.getFunction(), &call, "inline assembly cannot be traced");
    const Function *callee = call.getCalledFunction();
    if (!callee || !callee->isDeclaration()) return;
    Intrinsic::ID intrinsic = callee->getIntrinsicID();
    if (call.canReturnTwice()) refuse(*call.getFunction(), &call, callee->getName() + " cannot be traced");
    if (auto *operation = dyn_cast<MemIntrinsic>(&call)) return lower_unless_safe(instrumenter, *operation);
    if (unsigned fault = fault_of(callee->getName())) {
        IRBuilder<> builder(&call);
        instrumenter.call(builder, "opr_fault", {instrumenter.site("check", call), builder.getInt32(fault)});
    } else if (intrinsic != Intrinsic::stacksave && intrinsic != Intrinsic::stackrestore &&
               intrinsic != Intrinsic::assume) {
        return;
    }
    if (!call.use_empty()) call.replaceAllUsesWith(Constant::getNullValue(call.getType()));
    call.eraseFromParent();
}

} // namespace

void rewrite_calls(Instrumenter &instrumenter, Function &function) {
    for (Instruction *instruction : instructions_of(function)) {
        // A check must see the real value of an overflowed sum or a stray pointer, never "poison".
        instruction->dropPoisonGeneratingFlags();
        if (auto *call = dyn_cast<CallInst>(instruction))
            rewrite_call(instrumenter, *call);
        else if (auto *array = dyn_cast<AllocaInst>(instruction);
                 array && !(array->isStaticAlloca() && !array->isArrayAllocation()))
            move_to_heap(instrumenter, *array);
        else if (isa<IndirectBrInst, CallBrInst>(instruction))
            refuse(function, instruction, "a computed goto cannot be traced");
    }
}

} // namespace opr
