#include "instrumenter/objects.hpp"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace opr {
namespace {

StructType *record_type(LLVMContext &context) {
    Type *word = Type::getInt64Ty(context), *half = Type::getInt32Ty(context);
    Type *pointer = PointerType::get(context, 0), *byte = Type::getInt8Ty(context);
    return StructType::get(word, word, word, word, pointer, half, half, pointer, byte, byte);
}

Type *padded(Type *type) { return StructType::get(type, Type::getInt8Ty(type->getContext())); }

GlobalVariable *pad(GlobalVariable &global) {
    auto *type = cast<StructType>(padded(global.getValueType()));
    Constant *content =
        ConstantStruct::get(type, global.getInitializer(), Constant::getNullValue(type->getElementType(1)));
    auto *wider = new GlobalVariable(*global.getParent(), type, global.isConstant(), global.getLinkage(),
                                     content, "", &global);
    wider->copyAttributesFrom(&global);
    wider->copyMetadata(&global, 0);
    wider->setUnnamedAddr(GlobalValue::UnnamedAddr::None); // Or the linker could overlay two strings.
    wider->takeName(&global);
    global.replaceAllUsesWith(wider);
    global.eraseFromParent();
    return wider;
}

} // namespace

Value *origin_of(Value *pointer) {
    while (auto *address = dyn_cast<GEPOperator>(pointer)) pointer = address->getPointerOperand();
    return pointer;
}

bool escapes(const Value *pointer) {
    return any_of(pointer->uses(), [](const Use &use) {
        const User *user = use.getUser();
        if (isa<GEPOperator>(user)) return escapes(user);
        if (isa<StoreInst>(user)) return use.getOperandNo() == 0;
        // The memory intrinsics that are left are known to be in bounds.
        if (isa<LoadInst, ICmpInst, MemIntrinsic>(user)) return false;
        const auto *call = dyn_cast<CallInst>(user);
        unsigned at = use.getOperandNo();
        return !call || !call->isArgOperand(&use) ||
               !(call->isByValArgument(at) || call->paramHasAttr(at, Attribute::StructRet));
    });
}

std::optional<StaticObject> static_object(Value *origin, const DataLayout &layout) {
    Type *type = nullptr;
    auto *global = dyn_cast<GlobalVariable>(origin);
    if (auto *local = dyn_cast<AllocaInst>(origin);
        local && local->isStaticAlloca() && !local->isArrayAllocation())
        type = local->getAllocatedType();
    else if (auto *argument = dyn_cast<Argument>(origin))
        type = argument->hasByValAttr() ? argument->getParamByValType() : argument->getParamStructRetType();
    else if (global && global->getValueType()->isSized())
        type = global->getValueType();
    if (!type) return std::nullopt;
    return StaticObject{origin, layout.getTypeAllocSize(type), !global || !global->isConstant()};
}

bool always_fits(Value *pointer, uint64_t size, bool write, const DataLayout &layout) {
    APInt offset(64, 0);
    std::optional<StaticObject> object =
        static_object(pointer->stripAndAccumulateConstantOffsets(layout, offset, true), layout);
    return object && (object->writable || !write) && size <= object->size && offset.ule(object->size - size);
}

Instruction *after_allocas(Function &function) {
    Instruction *at = &function.getEntryBlock().front();
    while (isa<AllocaInst>(at)) at = at->getNextNode();
    return at;
}

void record_globals(Instrumenter &instrumenter, Records &records) {
    Module &module = instrumenter.module;
    IRBuilder<> builder(module.getContext());
    std::vector<GlobalVariable *> escaping;
    for (GlobalVariable &global : module.globals())
        if (global.hasInitializer() && !global.getName().starts_with("llvm.") && escapes(&global))
            escaping.push_back(&global);
    StructType *type = record_type(module.getContext());
    Constant *list = ConstantPointerNull::get(builder.getPtrTy());
    for (GlobalVariable *global : escaping) {
        uint64_t bytes = module.getDataLayout().getTypeAllocSize(global->getValueType());
        global = pad(*global);
        Constant *size = builder.getInt64(bytes),
                 *writable = global->isConstant() ? builder.getInt64(0) : size;
        Constant *record = ConstantStruct::get(
            type, ConstantExpr::getPtrToInt(global, builder.getInt64Ty()), size, size, writable, list,
            builder.getInt32(0), builder.getInt32(0), ConstantPointerNull::get(builder.getPtrTy()),
            builder.getInt8(0), builder.getInt8(0));
        list = new GlobalVariable(module, type, true, GlobalValue::PrivateLinkage, record, "opr.record");
        records.record[global] = list;
        records.size[global] = bytes;
    }
    new GlobalVariable(module, builder.getPtrTy(), true, GlobalValue::ExternalLinkage, list, "opr_globals");
}

void record_locals(Instrumenter &instrumenter, Function &function, Records &records) {
    std::vector<StaticObject> escaping;
    auto consider = [&](Value &value) {
        std::optional<StaticObject> object = static_object(&value, instrumenter.module.getDataLayout());
        if (object && escapes(&value)) escaping.push_back(*object);
    };
    for (Argument &argument : function.args()) consider(argument);
    for (Instruction &instruction : function.getEntryBlock()) consider(instruction);
    if (escaping.empty()) return;

    IRBuilder<> builder(after_allocas(function));
    builder.SetCurrentDebugLocation({});
    for (const StaticObject &object : escaping) {
        if (auto *local = dyn_cast<AllocaInst>(object.base))
            local->setAllocatedType(padded(local->getAllocatedType()));
        Value *record =
            IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(record_type(function.getContext()));
        instrumenter.call(builder, "opr_push", {record, object.base, builder.getInt64(object.size)});
        records.record[object.base] = record;
        records.size[object.base] = object.size;
    }
    for (BasicBlock &block : function) {
        if (!isa<ReturnInst>(block.getTerminator())) continue;
        builder.SetInsertPoint(block.getTerminator());
        instrumenter.call(builder, "opr_pop", {records.record[escaping.front().base]});
    }
}

} // namespace opr
