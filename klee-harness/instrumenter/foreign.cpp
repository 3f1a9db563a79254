#include "instrumenter/foreign.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cmath>

#include "instrumenter/instrumenter.hpp"
#include "instrumenter/link.hpp"

using namespace llvm;

namespace opr {
namespace {

// LLVM reads all older bitcode. Newer bitcode may seem to load, and then mean something else.
void refuse_if_newer(MemoryBufferRef file) {
    Expected<std::string> producer = getBitcodeProducerString(file);
    if (!producer) fail("it is damaged (" + toString(producer.takeError()) + ")");
    StringRef version = *producer;
    unsigned major = 0;
    if (version.consume_front("LLVM") && !version.consumeInteger(10, major) && major > LLVM_VERSION_MAJOR)
        fail("it is bitcode of LLVM " + Twine(major) + ", which is too new; this opreplay reads up to LLVM " +
             Twine(LLVM_VERSION_MAJOR));
}

void split_multiply_add(IntrinsicInst &fused) {
    IRBuilder<> builder(&fused);
    Value *product = builder.CreateFMul(fused.getArgOperand(0), fused.getArgOperand(1));
    fused.replaceAllUsesWith(builder.CreateFAdd(product, fused.getArgOperand(2)));
    fused.eraseFromParent();
}

// The branch and the call are those that UndefinedBehaviorSanitizer makes, which later passes know.
void stop_if(Value *is_wrong, Instruction &before, StringRef fault) {
    if (auto *known = dyn_cast<Constant>(is_wrong); known && known->isNullValue()) return;
    BasicBlock *block = before.getParent();
    IRBuilder<> builder(SplitBlockAndInsertIfThen(is_wrong, &before, true));
    builder.SetCurrentDebugLocation(before.getDebugLoc());
    std::string handler = ("__ubsan_handle_" + fault + "_minimal_abort").str();
    builder.CreateCall(before.getModule()->getOrInsertFunction(handler, builder.getVoidTy()));
    block->getTerminator()->setDebugLoc(before.getDebugLoc());
    block->getTerminator()->setMetadata("nosanitize", MDNode::get(before.getContext(), {}));
}

// In unoptimized bitcode, "no signed wrap" marks just the signed arithmetic of the source.
void check_overflow(Instruction &operation, Intrinsic::ID checked) {
    if (!operation.hasNoSignedWrap()) return;
    IRBuilder<> builder(&operation);
    Value *both = builder.CreateBinaryIntrinsic(checked, operation.getOperand(0), operation.getOperand(1));
    stop_if(builder.CreateExtractValue(both, 1), operation, "add_overflow");
}

void check_division(Instruction &division) {
    IRBuilder<> builder(&division);
    Type *type = division.getType();
    Value *by_minus_one = builder.CreateICmpEQ(division.getOperand(1), Constant::getAllOnesValue(type));
    if (by_minus_one == builder.getFalse()) return;
    Value *least = builder.getInt(APInt::getSignedMinValue(type->getIntegerBitWidth()));
    stop_if(builder.CreateAnd(by_minus_one, builder.CreateICmpEQ(division.getOperand(0), least)), division,
            "divrem_overflow");
}

void check_shift(Instruction &shift) {
    Value *width = ConstantInt::get(shift.getType(), shift.getType()->getIntegerBitWidth());
    stop_if(IRBuilder<>(&shift).CreateICmpUGE(shift.getOperand(1), width), shift, "shift_out_of_bounds");
}

void check_conversion(Instruction &conversion, bool is_signed) {
    IRBuilder<> builder(&conversion);
    Value *number = conversion.getOperand(0);
    auto constant = [&](double value) { return ConstantFP::get(number->getType(), value); };
    double end = std::ldexp(1, static_cast<int>(conversion.getType()->getIntegerBitWidth()) - is_signed),
           least = is_signed ? -end : 0;
    // A fraction is cut off, so all above least - 1 fits. That bound may round to `least` itself.
    Value *below = builder.CreateFSub(constant(least), constant(1));
    Value *is_large_enough = builder.CreateOr(builder.CreateFCmpOGT(number, below),
                                              builder.CreateFCmpOGE(number, constant(least)));
    Value *fits = builder.CreateAnd(is_large_enough, builder.CreateFCmpOLT(number, constant(end)));
    stop_if(builder.CreateNot(fits), conversion, "float_cast_overflow");
}

void check_operation(Instruction &operation) {
    switch (operation.getOpcode()) {
    case Instruction::Add: return check_overflow(operation, Intrinsic::sadd_with_overflow);
    case Instruction::Sub: return check_overflow(operation, Intrinsic::ssub_with_overflow);
    case Instruction::Mul: return check_overflow(operation, Intrinsic::smul_with_overflow);
    case Instruction::SDiv:
    case Instruction::SRem: return check_division(operation);
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr: return check_shift(operation);
    case Instruction::FPToSI: return check_conversion(operation, true);
    case Instruction::FPToUI: return check_conversion(operation, false);
    default: return;
    }
}

// clang marks all that it compiles at -O0 in one of these ways.
bool is_unoptimized(const Function &function) {
    const DISubprogram *program = function.getSubprogram();
    return function.hasOptNone() || (program && !program->isOptimized());
}

} // namespace

std::unique_ptr<Module> load_foreign(StringRef path, LLVMContext &context) {
    auto file = MemoryBuffer::getFile(path);
    if (!file) fail(file.getError().message());
    refuse_if_newer(**file);
    Expected<std::unique_ptr<Module>> module = parseBitcodeFile(**file, context);
    if (!module) fail("it is damaged (" + toString(module.takeError()) + ")");
    if (verifyModule(**module)) fail("it is not valid bitcode");
    Triple target((*module)->getTargetTriple()), here(sys::getProcessTriple());
    if (target.getArch() != here.getArch() || target.getOS() != here.getOS())
        fail("it is bitcode for \"" + target.str() + "\", and this machine is " + here.str());
    return std::move(*module);
}

bool has_types(const Module &module) {
    return any_of(module.debug_compile_units(), [](const DICompileUnit *unit) {
        return unit->getEmissionKind() == DICompileUnit::FullDebug;
    });
}

bool is_optimized(const Module &module) {
    auto is_defined = [](const Function &function) { return !function.isDeclaration(); };
    return any_of(module, is_defined) && none_of(module, is_unoptimized);
}

void normalize(Module &module) {
    // A pack is a shared library, whatever the bitcode was meant for.
    for (GlobalValue &value : module.global_values())
        if (value.isDeclaration() && value.hasDefaultVisibility()) value.setDSOLocal(false);
    for (Function &function : module) {
        // Optimized bitcode describes what it only declares. That is not valid once a model supplies the
        // body.
        if (function.isDeclaration()) function.setSubprogram(nullptr);
        // With these, the code generator may reorder or approximate floats.
        for (StringRef name : {"unsafe-fp-math", "no-infs-fp-math", "no-nans-fp-math",
                               "no-signed-zeros-fp-math", "approx-func-fp-math"})
            function.removeFnAttr(name);
        for (Instruction *instruction : instructions_of(function)) {
            if (isa<FPMathOperator>(instruction)) instruction->copyFastMathFlags(FastMathFlags());
            auto *intrinsic = dyn_cast<IntrinsicInst>(instruction);
            if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fmuladd)
                split_multiply_add(*intrinsic);
        }
    }
}

void check_arithmetic(Module &module) {
    // An optimizer may compute what the source would not, and so overflow with no bug.
    for (Function &function : make_early_inc_range(module))
        if (is_unoptimized(function))
            for (Instruction *instruction : instructions_of(function))
                if (instruction->getType()->isIntegerTy()) check_operation(*instruction);
}

} // namespace opr
