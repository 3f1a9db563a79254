#include <llvm/IR/IntrinsicInst.h>

#include "engine/decoder.hpp"
#include "engine/models.hpp"
#include "engine/optimize.hpp"

namespace opr {
namespace {

// clang makes llvm.sin.f32 of sinf, and glibc's headers make __isoc99_sscanf of sscanf.
std::string name_in_source(const llvm::Function &callee) {
    if (!callee.isIntrinsic()) return without_alias(callee.getName());
    llvm::StringRef name = llvm::Intrinsic::getBaseName(callee.getIntrinsicID());
    name.consume_front("llvm.");
    const llvm::Type *first = callee.arg_empty() ? callee.getReturnType() : callee.getArg(0)->getType();
    return name.str() + (first->isFloatTy() ? "f" : first->isX86_FP80Ty() ? "l" : "");
}

} // namespace

bool Decoder::is_decided_at_once(const llvm::Value *value) {
    auto *compare = llvm::dyn_cast<llvm::ICmpInst>(value);
    if (!compare || !compare->hasOneUse()) return false;
    auto *user = llvm::dyn_cast<llvm::CallInst>(compare->user_back());
    return user && user->getParent() == compare->getParent() && user->getCalledFunction() &&
           user->getCalledFunction()->getName() == "opr_branch";
}

void Decoder::call(const llvm::CallInst &instruction) {
    if (instruction.isInlineAsm()) throw Unmodelled{"no model for inline assembly"};
    const llvm::Function *callee = instruction.getCalledFunction();
    if (callee && callee->isDeclaration()) {
        llvm::StringRef name = callee->getName();
        if (callee->isIntrinsic() ? intrinsic(instruction) : hook(instruction, name)) return;
        if (name == "__errno_location") return emit({.opcode = Opcode::Errno, .to = result(&instruction)});
        return modelled(instruction, name_in_source(*callee), instruction.arg_size());
    }
    std::vector<Operand> arguments;
    for (const llvm::Value *argument : instruction.args())
        for (Operand part : operands(argument)) arguments.push_back(part);
    emit({.opcode = Opcode::Call,
          .to = result(&instruction),
          .a = operand(instruction.getCalledOperand()).at,
          .b = list(std::move(arguments)),
          .immediate = members(instruction.getType()).size()});
}

bool Decoder::hook(const llvm::CallInst &instruction, llvm::StringRef name) {
    static constexpr std::pair<const char *, Opcode> kHooks[] = {
        {"opr_branch", Opcode::Decide},         {"opr_pin", Opcode::Pin},
        {"opr_fault", Opcode::Fault},           {"opr_known", Opcode::Known},
        {"opr_example", Opcode::Example},       {"opr_allocate", Opcode::Allocate},
        {"opr_begin_round", Opcode::BeginRound}};
    for (auto [known, opcode] : kHooks) {
        if (name != known) continue;
        const llvm::Value *last = instruction.getArgOperand(instruction.arg_size() - 1);
        Instruction made{.opcode = opcode};
        if (is_decided_at_once(last)) {
            made = comparison(*llvm::cast<llvm::ICmpInst>(last));
            made.opcode = Opcode::DecideComparison;
        } else {
            made.a = operand(last).at;
        }
        made.c =
            operand(instruction.getArgOperand(0)->getType()->isIntegerTy(32) ? instruction.getArgOperand(0)
                                                                             : last)
                .at;
        made.to = result(&instruction);
        emit(made);
        return true;
    }
    if (name == "opr_end_round") end_round(instruction);
    return name == "opr_end_round" || name == "opr_wrote" || name == "opr_note_fault";
}

// All that a round hands on in registers goes through the phis at the top of its loop.
void Decoder::end_round(const llvm::CallInst &instruction) {
    std::vector<Operand> carried;
    const llvm::BasicBlock *latch = instruction.getParent();
    if (const llvm::BasicBlock *top = latch->getSingleSuccessor())
        for (const llvm::PHINode &phi : top->phis())
            for (Operand part : operands(phi.getIncomingValueForBlock(latch))) carried.push_back(part);
    emit({.opcode = Opcode::EndRound,
          .a = operand(instruction.getArgOperand(0)).at,
          .b = list(std::move(carried))});
}

bool Decoder::intrinsic(const llvm::CallInst &instruction) {
    auto nth = [&](unsigned i) { return operand(instruction.getArgOperand(i)); };
    if (auto *checked = llvm::dyn_cast<llvm::WithOverflowInst>(&instruction)) {
        Op op = binary_op(checked->getBinaryOp()).value();
        Operand a = nth(0), b = nth(1);
        Register to = result(&instruction);
        compute(op, a.width, a, b, to);
        emit({.opcode = Opcode::Overflow,
              .op = op,
              .from = a.width,
              .flag = checked->isSigned(),
              .to = to + 1,
              .a = a.at,
              .b = b.at});
        return true;
    }
    if (llvm::isa<llvm::MemIntrinsic>(instruction)) {
        emit({.opcode = llvm::isa<llvm::MemSetInst>(instruction) ? Opcode::Fill : Opcode::Copy,
              .a = nth(0).at,
              .b = nth(1).at,
              .c = resize(nth(2), 64, false).at});
        return true;
    }
    switch (instruction.getIntrinsicID()) {
    case llvm::Intrinsic::stacksave:
        emit({.opcode = Opcode::SaveLocals, .to = result(&instruction)});
        return true;
    case llvm::Intrinsic::stackrestore: emit({.opcode = Opcode::RestoreLocals, .a = nth(0).at}); return true;
    case llvm::Intrinsic::expect:
    case llvm::Intrinsic::expect_with_probability:
    case llvm::Intrinsic::threadlocal_address: move(result(&instruction), {nth(0)}); return true;
    case llvm::Intrinsic::prefetch:
    case llvm::Intrinsic::donothing: return true;
    default:
        return instruction.getType()->isVoidTy() &&
               llvm::cast<llvm::IntrinsicInst>(instruction).isAssumeLikeIntrinsic();
    }
}

void Decoder::modelled(const llvm::Instruction &instruction, const std::string &name, unsigned arity) {
    auto letter = [](llvm::Type *type) {
        return type->isIntegerTy() ? 'i' : type->isDoubleTy() || type->isFloatTy() ? 'f' : '?';
    };
    std::string signature(1, letter(instruction.getType()));
    for (unsigned i = 0; i < arity; i++) signature += letter(instruction.getOperand(i)->getType());
    Model model = find_model(name, signature);
    if (!model) return unknown_call(llvm::cast<llvm::CallInst>(instruction), "no model for " + name);
    std::vector<Operand> arguments;
    for (unsigned i = 0; i < arity; i++) arguments.push_back(operand(instruction.getOperand(i)));
    emit({.opcode = Opcode::Model,
          .width = width_of(&instruction),
          .to = result(&instruction),
          .a = list(std::move(arguments)),
          .c = constant(site_of(instruction), 32).at,
          .immediate = code_.models.size()});
    code_.models.push_back(std::move(model));
}

} // namespace opr
