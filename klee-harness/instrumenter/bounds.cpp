// Checks every read and write against the object that its pointer came from (see models/objects.c), and
// sends calls of the C library to their models.
//
// An access whose origin is a local or a global is checked against a constant size. Any other pointer has
// a record: kept in a shadow variable while the pointer is in a local one, and looked up by address
// otherwise.
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "instrumenter/unset.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

class BoundsChecker {
public:
    BoundsChecker(Instrumenter &instrumenter, Function &function, const Records &records)
        : instrumenter_(instrumenter), function_(function), records_(records),
          layout_(instrumenter.module.getDataLayout()) {}

    void run(const std::vector<Instruction *> &original, const UnsetFlow &flow) {
        for (Instruction *instruction : original) {
            auto *local = dyn_cast<AllocaInst>(instruction);
            if (local && local->getAllocatedType()->isPointerTy() && isAllocaPromotable(local))
                add_shadow(*local);
        }
        for (Instruction *instruction : original) visit(*instruction);
        check_unset(
            instrumenter_, flow, records_, [&](Value *pointer) { return record_of(pointer); }, original);
        // Last, because a replaced call may be the origin of pointers above.
        for (auto [call, replacement] : replaced_) {
            call->replaceAllUsesWith(replacement);
            call->eraseFromParent();
        }
    }

private:
    void visit(Instruction &instruction) {
        if (auto *load = dyn_cast<LoadInst>(&instruction)) {
            check_access(*load, load->getPointerOperand(), load->getType(), false);
        } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
            Value *value = store->getValueOperand();
            check_access(*store, store->getPointerOperand(), value->getType(), true);
            if (AllocaInst *shadow = shadows_.lookup(store->getPointerOperand())) {
                Value *record = record_of(value);
                IRBuilder<>(store).CreateStore(record, shadow);
            } else {
                check_escape(*store, value);
            }
        } else if (auto *result = dyn_cast<ReturnInst>(&instruction); result && result->getReturnValue()) {
            check_escape(*result, result->getReturnValue());
        } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
            check_access(*update, update->getPointerOperand(), update->getType(), true);
        } else if (auto *call = dyn_cast<CallInst>(&instruction)) {
            visit_call(*call);
        }
    }

    void visit_call(CallInst &call) {
        const Function *callee = call.getCalledFunction();
        if (callee && (callee->isIntrinsic() || callee->getName().starts_with("opr_"))) return;
        bool external = callee && callee->isDeclaration();
        if (external && call_model(call, callee->getName())) return;
        bool passes_pointer = false;
        for (unsigned i = 0; i < call.arg_size(); i++) {
            Value *argument = call.getArgOperand(i);
            passes_pointer |= argument->getType()->isPointerTy();
            if (call.isByValArgument(i))
                check_access(call, argument, call.getParamByValType(i), false);
            else if (Type *returned = call.getParamStructRetType(i))
                check_access(call, argument, returned, true);
            else
                check_escape(call, argument);
        }
        IRBuilder<> builder(&call);
        if (!callee)
            instrumenter_.check(call, builder.CreateIsNotNull(call.getCalledOperand()), OPR_NULL_DEREFERENCE);
        if (passes_pointer && external)
            instrumenter_.call(builder, "opr_wrote", {builder.getInt64(UINT64_MAX)});
        if (external) {
            auto *site = cast<ConstantInt>(instrumenter_.site("call", call));
            instrumenter_.externals.push_back(json::Object{{"name", callee->getName().str()},
                                                           {"site", site->getZExtValue()},
                                                           {"unchecked", passes_pointer}});
        }
    }

    bool call_model(CallInst &call, StringRef name) {
        const Function *model = instrumenter_.model_for(name);
        if (!model) return false;
        std::vector<Value *> arguments{instrumenter_.site("call", call)};
        for (Value *argument : call.args())
            if (argument->getType()->isPointerTy()) arguments.push_back(record_of(argument));
        append_range(arguments, call.args());
        auto same_type = [](const Value *value, const Type *type) { return value->getType() == type; };
        ArrayRef<Type *> wanted = model->getFunctionType()->params();
        if (call.getType() != model->getReturnType() ||
            !std::equal(arguments.begin(), arguments.end(), wanted.begin(), wanted.end(), same_type)) {
            refuse(function_, &call, name + " is not declared as the C library declares it");
            return true;
        }
        IRBuilder<> builder(&call);
        replaced_.emplace_back(&call, instrumenter_.call(builder, model->getName(), arguments));
        return true;
    }

    std::optional<StaticObject> known_object(Value *pointer) const {
        std::optional<StaticObject> object = static_object(origin_of(pointer), layout_);
        if (object && records_.size.count(object->base)) object->size = records_.size.lookup(object->base);
        return object;
    }

    void check_access(Instruction &at, Value *pointer, Type *type, bool write) {
        uint64_t size = layout_.getTypeStoreSize(type);
        std::optional<StaticObject> object = known_object(pointer);
        if (!object) {
            if (belongs_to_libc(pointer)) return;
            Value *record = record_of(pointer);
            IRBuilder<> builder(&at);
            instrumenter_.call(builder, write ? "opr_check_writable" : "opr_check_read",
                               {instrumenter_.site("check", at), record, pointer, builder.getInt64(size)});
            return;
        }
        bool possible = size <= object->size && (object->writable || !write);
        check_offset(at, pointer, *object, possible ? std::optional(object->size - size) : std::nullopt,
                     write ? OPR_BAD_WRITE : OPR_BAD_READ);
    }

    void check_offset(Instruction &at, Value *pointer, const StaticObject &object,
                      std::optional<uint64_t> last, unsigned fault) {
        IRBuilder<> builder(&at);
        APInt fixed(64, 0);
        if (!last) return instrumenter_.check(at, builder.getFalse(), fault);
        if (pointer->stripAndAccumulateConstantOffsets(layout_, fixed, true) == object.base &&
            fixed.ule(*last))
            return;
        Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), pointer, object.base);
        instrumenter_.check(at, builder.CreateICmpULE(offset, builder.getInt64(*last)), fault);
    }

    void check_escape(Instruction &at, Value *value) {
        if (!value->getType()->isPointerTy()) return;
        if (std::optional<StaticObject> object = known_object(value))
            return check_offset(at, value, *object, object->size, OPR_BAD_POINTER);
        auto *load = dyn_cast<LoadInst>(value);
        bool may_have_moved = isa<GEPOperator, PHINode, SelectInst>(value) ||
                              (load && shadows_.count(load->getPointerOperand()));
        if (!may_have_moved) return;
        Value *record = record_of(value);
        IRBuilder<> builder(&at);
        instrumenter_.call(builder, "opr_check_escape", {instrumenter_.site("check", at), record, value});
    }

    static bool belongs_to_libc(Value *pointer) {
        const auto *call = dyn_cast<CallInst>(origin_of(pointer));
        return call && call->getCalledOperand()->getName() == "__errno_location";
    }

    void add_shadow(AllocaInst &local) {
        AllocaInst *shadow = IRBuilder<>(&function_.getEntryBlock().front()).CreateAlloca(local.getType());
        Value *nothing = record_of(Constant::getNullValue(local.getType()));
        IRBuilder<> builder(cast<Instruction>(nothing)->getNextNode());
        builder.SetCurrentDebugLocation({});
        builder.CreateStore(nothing, shadow);
        shadows_[&local] = shadow;
    }

    // The record is computed right after the pointer's origin, so it is there wherever the pointer is.
    Value *record_of(Value *pointer) {
        Value *origin = origin_of(pointer);
        if (Value *record = records_.record.lookup(origin)) return record;
        if (Value *record = found_.lookup(origin)) return record;
        if (auto *merge = dyn_cast<PHINode>(origin)) {
            PHINode *records = IRBuilder<>(merge).CreatePHI(merge->getType(), merge->getNumIncomingValues());
            found_[origin] = records;
            for (unsigned i = 0; i < merge->getNumIncomingValues(); i++)
                records->addIncoming(record_of(merge->getIncomingValue(i)), merge->getIncomingBlock(i));
            return records;
        }
        auto *instruction = dyn_cast<Instruction>(origin);
        IRBuilder<> builder(instruction ? instruction->getNextNode() : after_allocas(function_));
        builder.SetCurrentDebugLocation(instruction ? instruction->getDebugLoc() : DebugLoc());
        auto *load = dyn_cast<LoadInst>(origin);
        Value *record;
        if (AllocaInst *shadow = load ? shadows_.lookup(load->getPointerOperand()) : nullptr) {
            record = builder.CreateLoad(origin->getType(), shadow);
        } else if (auto *select = dyn_cast<SelectInst>(origin)) {
            Value *if_true = record_of(select->getTrueValue()),
                  *if_false = record_of(select->getFalseValue());
            record = builder.CreateSelect(select->getCondition(), if_true, if_false);
        } else {
            record = instrumenter_.call(builder, "opr_lookup", {origin});
        }
        return found_[origin] = record;
    }

    Instrumenter &instrumenter_;
    Function &function_;
    const Records &records_;
    const DataLayout &layout_;
    DenseMap<Value *, AllocaInst *> shadows_;
    DenseMap<Value *, Value *> found_;
    std::vector<std::pair<CallInst *, CallInst *>> replaced_;
};

} // namespace

void check_bounds(Instrumenter &instrumenter, ArrayRef<Function *> functions,
                  ArrayRef<std::string> operators) {
    UnsetFlow flow(instrumenter, functions, operators);
    Records records;
    record_globals(instrumenter, records);
    for (Function *function : functions) {
        std::vector<Instruction *> original = instructions_of(*function);
        record_locals(instrumenter, *function, records);
        BoundsChecker(instrumenter, *function, records).run(original, flow);
    }
}

} // namespace opr
