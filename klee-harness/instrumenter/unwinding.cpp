// Turns exceptions into plain control flow, which the engines, the hunter and gdb's recording all follow.
//
//     try {                              waiting[Error]++;
//         n = parse(text);               n = parse(text);
//                                        waiting[Error]--;
//                                        if (in_flight) {
//     } catch (const Error &) {              exception = in_flight, in_flight = NULL;
//                                            if (!match(exception, Error)) { in_flight = exception; return 0;
//                                            }
//         ...                                ...
//     }                                  }
//
// Any other call that can throw is followed by `if (in_flight) return 0`. The counts of waiting handlers let
// a throw see at once that nothing will catch it. cxx/exceptions.hpp has the other half.
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "instrumenter/cxx.hpp"

using namespace llvm;

namespace opr {
namespace {

// `noexcept` is a handler of everything that only calls this. With no other handler, the throw itself can
// fault.
bool only_terminates(const LandingPadInst &pad) {
    return any_of(*pad.getParent(), [](const Instruction &instruction) {
        const auto *call = dyn_cast<CallInst>(&instruction);
        return call && call->getCalledOperand()->getName() == "__clang_call_terminate";
    });
}

// Which functions an exception can leave. C is compiled as if none could, so only C++'s word for it is taken.
class Throwers {
public:
    explicit Throwers(Module &module) {
        Function *unwind = module.getFunction("op_cxx_unwind");
        if (!unwind) return;
        functions_.insert(unwind);
        for (size_t known = 0; known < functions_.size();) {
            known = functions_.size();
            for (Function &function : module)
                if (!contains(function) && lets_out(function)) functions_.insert(&function);
        }
    }

    bool contains(const Function &function) const { return functions_.contains(&function); }

    bool contains(const CallBase &call) const {
        if (functions_.empty() || call.isInlineAsm()) return false;
        if (call.getAttributes().hasFnAttr(Attribute::NoUnwind) && has_cxx_name(*call.getFunction()))
            return false;
        const Function *callee = call.getCalledFunction();
        if (!callee) return true;
        if (!callee->isDeclaration()) return contains(*callee);
        // qsort calls what it is given.
        return any_of(call.args(), [&](const Value *given) { return functions_.contains(given); });
    }

private:
    bool lets_out(Function &function) const {
        if (function.doesNotThrow() && has_cxx_name(function)) return false;
        bool resumes = false, catches = false;
        for (const Instruction &instruction : instructions(function)) {
            const auto *call = dyn_cast<CallBase>(&instruction);
            bool throws = call && contains(*call);
            if (throws && isa<CallInst>(call)) return true;
            catches |= throws;
            resumes |= isa<ResumeInst>(instruction);
        }
        return catches && resumes;
    }

    SmallPtrSet<const Value *, 32> functions_;
};

class Lowering {
public:
    explicit Lowering(Module &module)
        : module_(module), throwers_(module), in_flight_(module.getNamedGlobal("op_cxx_in_flight")) {}

    void run() {
        for (Function &function : module_) drop_idle_handlers(function);
        if (in_flight_) list_caught_types();
        for (Function &function : module_) {
            if (function.isDeclaration()) continue;
            leave_ = nullptr;
            // The pads go last, since an invoke reads its own.
            for (Instruction *instruction : instructions_of(function)) visit(*instruction);
            for (BasicBlock &block : function)
                if (LandingPadInst *pad = block.getLandingPadInst()) lower(*pad);
            function.setPersonalityFn(nullptr);
            if (throwers_.contains(function)) function.removeFnAttr(Attribute::NoReturn);
        }
    }

private:
    void drop_idle_handlers(Function &function) {
        if (!function.hasPersonalityFn()) return;
        for (BasicBlock &block : function) {
            auto *invoke = dyn_cast<InvokeInst>(block.getTerminator());
            if (invoke && !throwers_.contains(*invoke)) changeToCall(invoke);
        }
        EliminateUnreachableBlocks(function);
    }

    // The numbers start from 1, since 0 says that no handler matched.
    uint32_t number_of(Value *type) { return numbers_.insert({type, numbers_.size() + 1}).first->second; }

    void list_caught_types() {
        IRBuilder<> builder(module_.getContext());
        for (Function &function : module_)
            for (BasicBlock &block : function) {
                LandingPadInst *pad = block.getLandingPadInst();
                if (!pad) continue;
                for (Value *clause : pad->operand_values())
                    if (clause->getType()->isPointerTy())
                        number_of(clause);
                    else
                        refuse(function, pad, "an exception specification, throw(...), cannot be traced");
            }
        StructType *row = StructType::get(builder.getPtrTy(), builder.getInt64Ty());
        std::vector<Constant *> rows;
        for (Value *type : make_first_range(numbers_))
            rows.push_back(ConstantStruct::get(row, cast<Constant>(type), builder.getInt64(0)));
        Constant *content = ConstantArray::get(ArrayType::get(row, rows.size()), rows);
        table_ = new GlobalVariable(module_, content->getType(), false, GlobalValue::InternalLinkage, content,
                                    "opr.caught");
        module_.getNamedGlobal("op_cxx_caught_types")->setInitializer(table_);
        module_.getNamedGlobal("op_cxx_caught_type_count")->setInitializer(builder.getInt64(rows.size()));
    }

    void visit(Instruction &instruction) {
        IRBuilder<> builder(&instruction);
        auto *call = dyn_cast<CallInst>(&instruction);
        if (auto *invoke = dyn_cast<InvokeInst>(&instruction)) {
            lower(*invoke);
        } else if (isa<ResumeInst>(instruction)) {
            builder.CreateStore(builder.CreateExtractValue(instruction.getOperand(0), 0), in_flight_);
            builder.CreateBr(leave(*instruction.getFunction()));
            instruction.eraseFromParent();
        } else if (call && call->getIntrinsicID() == Intrinsic::eh_typeid_for) {
            call->replaceAllUsesWith(builder.getInt32(number_of(call->getArgOperand(0))));
            call->eraseFromParent();
        } else if (call && throwers_.contains(*call)) {
            call->getParent()->splitBasicBlock(call->getNextNode());
            branch_after(*call, leave(*call->getFunction()));
        }
    }

    void lower(InvokeInst &invoke) {
        const LandingPadInst &pad = *invoke.getLandingPadInst();
        BasicBlock *block = invoke.getParent(), *handler = invoke.getUnwindDest();
        CallInst *call = createCallMatchingInvoke(&invoke);
        call->insertBefore(&invoke);
        invoke.replaceAllUsesWith(call);
        count_waiting(pad, *call, 1);
        count_waiting(pad, invoke, -1);
        BranchInst::Create(invoke.getNormalDest(), block);
        invoke.eraseFromParent();
        branch_after(*call, handler);
    }

    void count_waiting(const LandingPadInst &pad, Instruction &before, int change) {
        if (only_terminates(pad)) return;
        IRBuilder<> builder(&before);
        for (Value *type : pad.operands()) {
            if (!type->getType()->isPointerTy()) continue;
            Value *count = builder.CreateGEP(
                table_->getValueType(), table_,
                {builder.getInt32(0), builder.getInt32(number_of(type) - 1), builder.getInt32(1)});
            builder.CreateStore(builder.CreateAdd(builder.CreateLoad(builder.getInt64Ty(), count),
                                                  ConstantInt::getSigned(builder.getInt64Ty(), change)),
                                count);
        }
    }

    // The call's block ends in a plain jump, which becomes a test of whether the call threw.
    void branch_after(CallInst &call, BasicBlock *if_thrown) {
        call.removeFnAttr(Attribute::NoReturn);
        Instruction *jump = call.getParent()->getTerminator();
        IRBuilder<> builder(jump);
        builder.SetCurrentDebugLocation(call.getDebugLoc());
        Value *has_thrown = builder.CreateIsNotNull(builder.CreateLoad(builder.getPtrTy(), in_flight_));
        mark_as_settled(*builder.CreateCondBr(has_thrown, if_thrown, jump->getSuccessor(0)));
        jump->eraseFromParent();
    }

    void lower(LandingPadInst &pad) {
        IRBuilder<> builder(&pad);
        Value *exception = builder.CreateLoad(builder.getPtrTy(), in_flight_), *match = builder.getInt32(0);
        builder.CreateStore(ConstantPointerNull::get(builder.getPtrTy()), in_flight_);
        // `catch (...)` is what remains when no other handler matches, so it needs no test.
        for (Value *type : pad.operand_values())
            if (isa<GlobalValue>(type))
                match = builder.CreateCall(module_.getFunction("op_cxx_match"),
                                           {exception, type, builder.getInt32(number_of(type)), match});
        Value *both = builder.CreateInsertValue(Constant::getNullValue(pad.getType()), exception, 0);
        pad.replaceAllUsesWith(builder.CreateInsertValue(both, match, 1));
        pad.eraseFromParent();
    }

    // The block that returns while an exception is in flight. No caller looks at the value.
    BasicBlock *leave(Function &function) {
        if (leave_) return leave_;
        leave_ = BasicBlock::Create(function.getContext(), "", &function);
        Type *type = function.getReturnType();
        ReturnInst::Create(function.getContext(), type->isVoidTy() ? nullptr : Constant::getNullValue(type),
                           leave_);
        return leave_;
    }

    Module &module_;
    Throwers throwers_;
    GlobalVariable *in_flight_, *table_ = nullptr;
    MapVector<Value *, uint32_t> numbers_;
    BasicBlock *leave_ = nullptr;
};

} // namespace

void lower_unwinding(Module &module) { Lowering(module).run(); }

} // namespace opr
