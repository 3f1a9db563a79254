// In a PostgreSQL extension, errcode ends the call, so that no code which only serves a message adds to the
// path (see postgres/errors.c). But a message whose arguments are plain variables runs no code. So in
//
//     errcode(...), errmsg("bad: %s", word), errhint("%s", advice(word)), errfinish()
//
// errcode is moved behind errmsg, whose string is then checked, and stays before the call of advice.
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/link.hpp"

using namespace llvm;

namespace opr {
namespace {

constexpr StringLiteral kParts[] = {"errmsg",    "errmsg_internal",    "errmsg_plural",
                                    "errdetail", "errdetail_internal", "errdetail_plural",
                                    "errhint",   "errposition"};

bool is_part_of_report(const CallBase &call) {
    const Function *callee = call.getCalledFunction();
    return callee && is_contained(kParts, callee->getName());
}

bool decides_nothing(const Instruction &instruction) {
    if (const auto *load = dyn_cast<LoadInst>(&instruction))
        return isa<AllocaInst, GlobalVariable>(load->getPointerOperand()->stripInBoundsConstantOffsets());
    if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction))
        return address->hasAllConstantIndices();
    return isa<DbgInfoIntrinsic, SExtInst, ZExtInst, TruncInst, FPExtInst>(instruction);
}

} // namespace

void delay_error_codes(Module &module) {
    // Any other program may have an errcode of its own.
    Function *errcode = module.getFunction("errcode");
    if (!errcode || !module.getFunction("op_pg_fail")) return;
    for (User *user : errcode->users()) {
        auto *call = dyn_cast<CallInst>(user);
        if (!call || !call->use_empty()) continue;
        for (Instruction *next = call->getNextNode();; next = next->getNextNode()) {
            if (auto *part = dyn_cast<CallInst>(next); part && is_part_of_report(*part)) {
                call->moveAfter(part);
                next = call;
            } else if (!decides_nothing(*next)) {
                break;
            }
        }
    }
}

} // namespace opr
