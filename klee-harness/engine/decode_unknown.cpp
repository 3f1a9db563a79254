// Calls and operations that have no model. Their results, and what they may write, become unknown.
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BuildLibCalls.h>

#include "engine/decoder.hpp"
#include "runtime/abi.h"

namespace opr {
namespace {

// Which arguments of a call may be written through. It is nothing if LLVM does not know the function.
std::optional<std::vector<bool>> written_arguments(const llvm::CallInst &call) {
    const llvm::Function &callee = *call.getCalledFunction();
    // The attributes go on a copy, so that they change nothing about how the pack's code is optimized.
    llvm::Module scratch("", call.getContext());
    scratch.setTargetTriple(callee.getParent()->getTargetTriple());
    scratch.setDataLayout(callee.getParent()->getDataLayout());
    llvm::Function *copy = llvm::Function::Create(
        callee.getFunctionType(), llvm::GlobalValue::ExternalLinkage, callee.getName(), scratch);
    llvm::TargetLibraryInfoImpl library{llvm::Triple(scratch.getTargetTriple())};
    if (!llvm::inferNonMandatoryLibFuncAttrs(*copy, llvm::TargetLibraryInfo(library))) return std::nullopt;
    std::vector<bool> written(call.arg_size());
    for (unsigned i = 0; i < written.size(); i++)
        written[i] = i < copy->arg_size() ? !copy->onlyReadsMemory() && !copy->getArg(i)->onlyReadsMemory()
                                          : !callee.getName().contains("printf");
    return written;
}

bool changes_rounding(llvm::StringRef name) {
    return name == "fesetround" || name == "fesetenv" || name == "feupdateenv" || name == "fesetmode";
}

bool parses_a_float(llvm::StringRef name) {
    return name == "strtod" || name == "strtof" || name == "strtold";
}

} // namespace

uint32_t Decoder::site_of(const llvm::Instruction &instruction) {
    const llvm::MDNode *noted = instruction.getMetadata("opr.site");
    if (!noted) return OPR_NO_SITE;
    return static_cast<uint32_t>(
        llvm::mdconst::extract<llvm::ConstantInt>(noted->getOperand(0))->getZExtValue());
}

void Decoder::unknown(const llvm::Instruction &instruction, Gap gap) {
    gap.site = site_of(instruction);
    gap.results = operands(&instruction);
    emit({.opcode = Opcode::Unknown, .immediate = code_.gaps.size()});
    code_.gaps.push_back(std::move(gap));
}

void Decoder::unknown_call(const llvm::CallInst &call, std::string reason) {
    // Nothing can be said about the object that such a pointer leads into.
    if (call.getType()->isPointerTy() && !call.use_empty()) throw Unmodelled{reason};
    // The formulas of floats round to nearest.
    if (changes_rounding(call.getCalledFunction()->getName())) throw Unmodelled{reason};
    Gap gap{.reason = std::move(reason)};
    std::optional<std::vector<bool>> written = written_arguments(call);
    for (unsigned i = 0; i < call.arg_size(); i++) {
        if (!call.getArgOperand(i)->getType()->isPointerTy() || (written && !(*written)[i])) continue;
        gap.written.push_back(operand(call.getArgOperand(i)).at);
        gap.may_write_elsewhere = !written;
    }
    if (written && parses_a_float(call.getCalledFunction()->getName()))
        gap.parsed_text = operand(call.getArgOperand(0)).at;
    unknown(call, std::move(gap));
}

} // namespace opr
