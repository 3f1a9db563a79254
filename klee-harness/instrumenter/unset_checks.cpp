// Adds the code that carries unset bits through one function, and checks them at each use (see unset.hpp).
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/unset_maps.hpp"

using namespace llvm;

namespace opr {
namespace {

// clang's checks for overflow and the like are no decisions of the source. The value stays unset after them,
// and is reported where the source does use it.
bool is_implicit_check(const CallInst &hook) {
    return hook.getCalledOperand()->getName() == "opr_check" || any_of(hook.users(), [](const User *user) {
               return isa<BranchInst>(user) && cast<BranchInst>(user)->getMetadata("nosanitize");
           });
}

void mark_as_bookkeeping(Instruction &instruction) {
    instruction.setMetadata(kBookkeeping, MDNode::get(instruction.getContext(), {}));
    // Without a line, a debugger does not take these for reads and writes of the source.
    if (isa<LoadInst, StoreInst, MemIntrinsic>(instruction)) instruction.setDebugLoc({});
}

class UnsetChecker {
public:
    UnsetChecker(Instrumenter &instrumenter, const UnsetFlow &flow, UnsetMaps &maps)
        : instrumenter_(instrumenter), flow_(flow), maps_(maps),
          layout_(instrumenter.module.getDataLayout()) {}

    void visit(Instruction &instruction) {
        if (instruction.getMetadata(kZeroing)) return;
        if (Value *pointer = getLoadStorePointerOperand(&instruction)) use(instruction, pointer);
        if (auto *store = dyn_cast<StoreInst>(&instruction))
            visit_store(*store);
        else if (auto *operation = dyn_cast<MemIntrinsic>(&instruction))
            visit_fill_or_copy(*operation);
        else if (auto *result = dyn_cast<ReturnInst>(&instruction))
            visit_return(*result);
        else if (auto *call = dyn_cast<CallInst>(&instruction); call && !isa<IntrinsicInst>(call))
            visit_call(*call);
    }

private:
    static void move_after(IRBuilder<> &builder, Instruction &instruction) {
        builder.SetInsertPoint(instruction.getNextNode());
        builder.SetCurrentDebugLocation(instruction.getDebugLoc());
    }

    // Null if the value's type is not followed. The bits are computed right after the value itself.
    Value *unset_of(Value *value) {
        IntegerType *type = unset_type(value->getType(), layout_);
        if (!type) return nullptr;
        if (!flow_.may_be_unset(value)) return ConstantInt::get(type, 0);
        if (auto *parameter = dyn_cast<Argument>(value)) return maps_.of_parameter(*parameter);
        if (Value *known = unset_.lookup(value)) return known;
        if (auto *merge = dyn_cast<PHINode>(value)) {
            PHINode *bits = IRBuilder<>(merge).CreatePHI(type, merge->getNumIncomingValues());
            unset_[value] = bits;
            for (unsigned i = 0; i < merge->getNumIncomingValues(); i++)
                bits->addIncoming(unset_of(merge->getIncomingValue(i)), merge->getIncomingBlock(i));
            return bits;
        }
        Value *bits = compute(*cast<Instruction>(value), type);
        unset_[value] = bits;
        return bits;
    }

    Value *compute(Instruction &instruction, IntegerType *type) {
        IRBuilder<> builder(instruction.getContext());
        move_after(builder, instruction);
        if (auto *load = dyn_cast<LoadInst>(&instruction))
            return maps_.load(builder, load->getPointerOperand(), type);
        if (auto *call = dyn_cast<CallInst>(&instruction); call && own_callee(*call))
            return builder.CreateAlignedLoad(type, maps_.result_mailbox(), Align(1));
        return unset_result(builder, instruction, [&](Value *operand) { return unset_of(operand); });
    }

    void use(Instruction &at, Value *value) {
        Value *bits = flow_.may_be_unset(value) ? unset_of(value) : nullptr;
        if (!bits) return;
        IRBuilder<> builder(&at);
        instrumenter_.call(builder, "opr_check_value_set",
                           {instrumenter_.site("check", at), builder.CreateIsNotNull(bits)});
    }

    void visit_store(StoreInst &store) {
        Value *pointer = store.getPointerOperand(), *value = store.getValueOperand();
        if (!flow_.may_point_at_unset(pointer, *store.getFunction())) return;
        Value *bits = unset_of(value);
        IRBuilder<> builder(store.getContext());
        move_after(builder, store);
        if (bits)
            maps_.store(builder, store, pointer, bits);
        else
            maps_.set(builder, pointer, layout_.getTypeStoreSize(value->getType()));
    }

    // Those that are left have a constant size, and stay within locals and globals.
    void visit_fill_or_copy(MemIntrinsic &operation) {
        IRBuilder<> builder(&operation);
        uint64_t size = cast<ConstantInt>(operation.getLength())->getZExtValue();
        if (auto *copy = dyn_cast<MemTransferInst>(&operation))
            maps_.copy(builder, copy->getRawDest(), copy->getRawSource(), size);
        else
            maps_.set(builder, operation.getRawDest(), size);
    }

    void mail(Instruction &before, Value *value, Value *mailbox) {
        if (Value *bits = unset_of(value)) IRBuilder<>(&before).CreateAlignedStore(bits, mailbox, Align(1));
    }

    void visit_return(ReturnInst &result) {
        Function &function = *result.getFunction();
        IRBuilder<> builder(&result);
        for (Argument &parameter : function.args())
            if (parameter.hasStructRetAttr() && flow_.may_point_at_unset(&parameter, function))
                maps_.send(builder, &parameter, parameter);
        if (!flow_.may_return_unset(function)) return;
        if (flow_.is_operator(function)) use(result, result.getReturnValue());
        mail(result, result.getReturnValue(), maps_.result_mailbox());
    }

    void visit_call(CallInst &call) {
        Function *callee = own_callee(call);
        const Function *named = call.getCalledFunction();
        use(call, call.getCalledOperand());
        if (named && !callee && !is_implicit_check(call)) visit_library_call(call, named->getName());
        for (unsigned i = 0; i < call.arg_size(); i++) {
            if (Type *returned = call.getParamStructRetType(i))
                receive_struct(call, i, returned);
            else if (callee && i < callee->arg_size() && flow_.may_be_passed_unset(*callee->getArg(i)))
                pass(call, *callee->getArg(i));
        }
    }

    void visit_library_call(CallInst &call, StringRef name) {
        for (Value *argument : call.args()) use(call, argument);
        if (name.starts_with("opr_") || instrumenter_.model_for(name)) return;
        IRBuilder<> builder(&call);
        for (unsigned i = 0; i < call.arg_size(); i++)
            if (call.getArgOperand(i)->getType()->isPointerTy() && !call.isByValArgument(i) &&
                !call.getParamStructRetType(i))
                maps_.set_whole(builder, call.getArgOperand(i));
    }

    void pass(CallInst &call, Argument &parameter) {
        Value *argument = call.getArgOperand(parameter.getArgNo());
        if (!parameter.hasByValAttr()) return mail(call, argument, maps_.mailbox(parameter));
        IRBuilder<> builder(&call);
        maps_.send(builder, argument, parameter);
    }

    void receive_struct(CallInst &call, unsigned position, Type *type) {
        IRBuilder<> builder(call.getContext());
        move_after(builder, call);
        Value *target = call.getArgOperand(position);
        maps_.set(builder, target, layout_.getTypeAllocSize(type));
        Function *callee = own_callee(call);
        if (callee && callee->getArg(position)->hasStructRetAttr() &&
            flow_.may_point_at_unset(callee->getArg(position), *callee))
            maps_.receive(builder, call, target, *callee->getArg(position));
    }

    Instrumenter &instrumenter_;
    const UnsetFlow &flow_;
    UnsetMaps &maps_;
    const DataLayout &layout_;
    DenseMap<Value *, Value *> unset_;
};

} // namespace

void check_unset(Instrumenter &instrumenter, const UnsetFlow &flow, const Records &records,
                 RecordOf record_of, ArrayRef<Instruction *> original) {
    Function &function = *original.front()->getFunction();
    DenseSet<const Instruction *> before;
    for (const Instruction &instruction : instructions(function)) before.insert(&instruction);
    UnsetMaps maps(instrumenter, flow, records, record_of, function);
    UnsetChecker checker(instrumenter, flow, maps);
    for (Instruction *instruction : original) checker.visit(*instruction);
    for (Instruction &instruction : instructions(function))
        if (!before.contains(&instruction)) mark_as_bookkeeping(instruction);
}

} // namespace opr
