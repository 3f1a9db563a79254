#include "klee/generator.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "common/process.hpp"

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "opr_harness_start: .incbin \"" OPR_HARNESS_FILE "\"\n"
    "opr_harness_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char opr_harness_start[], opr_harness_end[];

namespace opr {
namespace {

constexpr size_t kLargestBitcode = 1 << 30;

std::unique_ptr<llvm::Module> parse(View bitcode, const std::string &name, llvm::LLVMContext &context) {
    auto module = llvm::parseBitcodeFile({bitcode, name}, context);
    if (!module)
        throw BadInput("cannot read " + name + ": " + llvm::toString(module.takeError()),
                       "make the pack again with `opreplay build`");
    return std::move(*module);
}

// This is the only optimization, so that KLEE checks the embedded engine's optimizations too.
void promote_locals(llvm::Function &function) {
    std::vector<llvm::AllocaInst *> locals;
    for (llvm::Instruction &instruction : function.getEntryBlock())
        if (auto *local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
            local && llvm::isAllocaPromotable(local))
            locals.push_back(local);
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(locals, dominators);
}

// KLEE ignores `byval`: the callee would change the caller's struct.
void copy_structs_passed_by_value(llvm::Function &function) {
    const llvm::DataLayout &layout = function.getParent()->getDataLayout();
    for (llvm::Argument &parameter : function.args()) {
        if (!parameter.hasByValAttr()) continue;
        llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        uint64_t size = layout.getTypeAllocSize(parameter.getParamByValType());
        llvm::Value *copy =
            new llvm::AllocaInst(parameter.getParamByValType(), 0, "", &function.getEntryBlock().front());
        parameter.replaceAllUsesWith(copy);
        builder.CreateMemCpy(copy, {}, &parameter, {}, size);
    }
}

llvm::Value *overflow_of(llvm::IRBuilder<> &builder, llvm::WithOverflowInst &checked, llvm::Value *result) {
    llvm::Value *a = checked.getLHS(), *b = checked.getRHS();
    auto number = [&](int64_t value) { return llvm::ConstantInt::getSigned(a->getType(), value); };
    if (checked.getBinaryOp() == llvm::Instruction::Mul) {
        // Dividing the product by a gives b back unless it wrapped. Division by 0 and -1 must be avoided.
        llvm::Value *zero = builder.CreateIsNull(a), *minus_one = builder.CreateICmpEQ(a, number(-1));
        llvm::Value *special = checked.isSigned() ? builder.CreateOr(zero, minus_one) : zero;
        llvm::Value *back =
            builder.CreateBinOp(checked.isSigned() ? llvm::Instruction::SDiv : llvm::Instruction::UDiv,
                                result, builder.CreateSelect(special, number(1), a));
        llvm::Value *stays_negative =
            builder.CreateAnd(minus_one, builder.CreateIsNeg(builder.CreateAnd(b, result)));
        return builder.CreateSelect(special, stays_negative, builder.CreateICmpNE(back, b));
    }
    bool adds = checked.getBinaryOp() == llvm::Instruction::Add;
    if (!checked.isSigned()) return adds ? builder.CreateICmpULT(result, a) : builder.CreateICmpULT(a, b);
    return builder.CreateXor(builder.CreateIsNeg(b),
                             adds ? builder.CreateICmpSLT(result, a) : builder.CreateICmpSGT(result, a));
}

// KLEE would check these at twice their width, which is more than a term can have.
void lower_wide_overflows(llvm::Function &function) {
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
        auto *checked = llvm::dyn_cast<llvm::WithOverflowInst>(&instruction);
        if (!checked || checked->getLHS()->getType()->getIntegerBitWidth() <= 64) continue;
        llvm::IRBuilder<> builder(checked);
        llvm::Value *result =
            builder.CreateBinOp(checked->getBinaryOp(), checked->getLHS(), checked->getRHS());
        llvm::Value *pair =
            builder.CreateInsertValue(llvm::Constant::getNullValue(checked->getType()), result, 0);
        checked->replaceAllUsesWith(
            builder.CreateInsertValue(pair, overflow_of(builder, *checked, result), 1));
        checked->eraseFromParent();
    }
}

// The model of memmove has checked both ranges and pinned the size when it comes to copy.
void redirect_copy(llvm::Function &model) {
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(model))) {
        auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction);
        if (!copy) continue;
        llvm::IRBuilder<> builder(copy);
        llvm::Type *pointer = builder.getPtrTy();
        builder.CreateCall(model.getParent()->getOrInsertFunction("opr_klee_move", builder.getVoidTy(),
                                                                  pointer, pointer, pointer,
                                                                  builder.getInt64Ty()),
                           {model.getArg(2), copy->getRawDest(), copy->getRawSource(), copy->getLength()});
        copy->eraseFromParent();
    }
}

// KLEE can tell that a symbolic pointer is within its object only if it knows the path so far.
void settle_before_symbolic_accesses(llvm::Function &function) {
    std::vector<std::pair<llvm::Instruction *, llvm::Value *>> accesses;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        if (llvm::Value *pointer = llvm::getLoadStorePointerOperand(&instruction))
            accesses.emplace_back(&instruction, pointer);
        else if (auto *call = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction))
            for (unsigned i = 0; i < call->arg_size(); i++)
                if (call->getArgOperand(i)->getType()->isPointerTy())
                    accesses.emplace_back(call, call->getArgOperand(i));
    }
    llvm::Module &module = *function.getParent();
    for (auto [access, pointer] : accesses) {
        llvm::APInt offset(64, 0);
        if (llvm::isa<llvm::AllocaInst, llvm::Constant>(
                pointer->stripAndAccumulateConstantOffsets(module.getDataLayout(), offset, true)))
            continue;
        llvm::IRBuilder<> builder(access);
        llvm::Value *is_symbolic = builder.CreateCall(
            module.getOrInsertFunction("klee_is_symbolic", builder.getInt32Ty(), builder.getInt64Ty()),
            builder.CreatePtrToInt(pointer, builder.getInt64Ty()));
        builder.SetInsertPoint(
            llvm::SplitBlockAndInsertIfThen(builder.CreateIsNotNull(is_symbolic), access, false));
        builder.CreateCall(module.getOrInsertFunction("opr_klee_settle", builder.getVoidTy()));
    }
}

} // namespace

Bytes generate_harness(const Pack &pack) {
    llvm::LLVMContext context;
    std::string path = pack.folder() + "/pack.bc";
    std::unique_ptr<llvm::Module> module = parse(read_file(path, kLargestBitcode), path, context);
    llvm::StripDebugInfo(*module);

    std::vector<llvm::Constant *> entries;
    for (const opr_signature &op : pack.operators())
        if (!entries.emplace_back(module->getFunction(std::string("opr_enter_") + op.name)))
            throw BadInput(path + " lacks the operator " + op.name,
                           "make the pack again with `opreplay build`");
    if (llvm::Function *model = module->getFunction("opr_model_memmove")) redirect_copy(*model);
    // Renamed, since an operator may have a name that means something to KLEE or to the harness.
    for (llvm::GlobalObject &global : module->global_objects())
        if (!global.isDeclaration() && !global.getName().starts_with("llvm."))
            global.setName("pack." + global.getName().str());
    for (llvm::Function &function : *module) {
        if (function.isDeclaration()) continue;
        promote_locals(function);
        copy_structs_passed_by_value(function);
        lower_wide_overflows(function);
        settle_before_symbolic_accesses(function);
    }
    auto *type = llvm::ArrayType::get(llvm::PointerType::get(context, 0), entries.size());
    new llvm::GlobalVariable(*module, type, true, llvm::GlobalValue::ExternalLinkage,
                             llvm::ConstantArray::get(type, entries), "opr_klee_entries");

    if (llvm::Linker::linkModules(*module,
                                  parse({opr_harness_start, opr_harness_end}, "the harness", context)))
        throw BadInput("cannot link " + path + " with KLEE's harness",
                       "make the pack again with `opreplay build`");
    Bytes bitcode;
    llvm::raw_string_ostream stream(bitcode);
    llvm::WriteBitcodeToFile(*module, stream);
    return bitcode;
}

} // namespace opr
