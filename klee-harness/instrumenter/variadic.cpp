// Turns variable arguments into plain memory, which the checks and the engines already understand.
//
//     int sum(int n, ...);         becomes     int sum(int n, char *rest);
//     sum(2, a, b);                            uint64_t rest[2] = {a, b};  sum(2, rest);
//
// The caller lays the arguments out as x86-64 lays out those that it passes on the stack. va_start then makes
// a va_list that has no registers left and points at them. So the code that clang made for va_arg works as it
// is, and a read past the last argument is a read past the end of `rest`. models/arguments.h reads the same
// layout.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "instrumenter/instrumenter.hpp"

using namespace llvm;

namespace opr {
namespace {

// The fields of a va_list, and the values of the first two once every register has been read.
enum Field : uint8_t { kIntegersRead, kFloatsRead, kNextArgument, kSavedRegisters };
constexpr unsigned kAllIntegers = 48, kAllFloats = 176;
constexpr uint64_t kSlot = 8, kWideSlot = 16;

StructType *list_type(IRBuilder<> &builder) {
    return StructType::get(builder.getInt32Ty(), builder.getInt32Ty(), builder.getPtrTy(),
                           builder.getPtrTy());
}

FunctionType *with_rest(const FunctionType &type) {
    std::vector<Type *> parameters(type.param_begin(), type.param_end());
    parameters.push_back(PointerType::get(type.getContext(), 0));
    return FunctionType::get(type.getReturnType(), parameters, false);
}

// A function with no body and no model is the C library's own, and takes its arguments in registers.
bool is_lowered(const Instrumenter &instrumenter, const Function &function) {
    if (!function.isVarArg()) return false;
    return !function.isDeclaration() ||
           (function.arg_size() > 0 && instrumenter.model_for(function.getName()));
}

// clang passes a 128-bit integer as two halves, which it reads from a variable of that type.
bool starts_wide_integer(const Value *argument) {
    const auto *half = dyn_cast<LoadInst>(argument);
    if (!half || !half->getType()->isIntegerTy(64)) return false;
    const auto *whole = dyn_cast<AllocaInst>(half->getPointerOperand()->stripPointerCasts());
    return whole && whole->getAllocatedType()->isIntegerTy(128);
}

// Copies the call's variable arguments into a new local variable of just their size.
Value *store_rest(CallBase &call) {
    const DataLayout &layout = call.getModule()->getDataLayout();
    IRBuilder<> builder(&call);
    AllocaInst *rest =
        IRBuilder<>(&call.getFunction()->getEntryBlock().front()).CreateAlloca(builder.getInt8Ty());
    uint64_t end = 0;
    for (unsigned i = call.getFunctionType()->getNumParams(); i < call.arg_size(); i++) {
        Value *argument = call.getArgOperand(i);
        Type *copied = call.getParamByValType(i), *type = copied ? copied : argument->getType();
        Align alignment = std::max(layout.getABITypeAlign(type), Align(kSlot));
        if (copied) alignment = std::max(alignment, call.getParamAlign(i).valueOrOne());
        if (type->isIntegerTy(128) || starts_wide_integer(argument)) alignment = Align(kWideSlot);
        uint64_t start = alignTo(end, alignment), size = layout.getTypeAllocSize(type);
        Value *slot = builder.CreateConstGEP1_64(builder.getInt8Ty(), rest, start);
        // Real code prints an int with %ld and gets away with it, since the register's upper half is zero.
        if (type->isIntegerTy() && size < kSlot)
            argument = builder.CreateZExt(argument, builder.getInt64Ty());
        if (copied)
            builder.CreateMemCpy(slot, MaybeAlign(), argument, MaybeAlign(), size);
        else
            builder.CreateStore(argument, slot);
        end = start + alignTo(size, kSlot);
        rest->setAlignment(std::max(rest->getAlign(), alignment));
    }
    rest->setAllocatedType(ArrayType::get(builder.getInt8Ty(), end));
    return rest;
}

void lower_call(CallBase &call) {
    unsigned fixed = call.getFunctionType()->getNumParams();
    std::vector<Value *> arguments(call.arg_begin(), call.arg_begin() + fixed);
    arguments.push_back(store_rest(call));
    FunctionCallee callee(with_rest(*call.getFunctionType()), call.getCalledOperand());
    IRBuilder<> builder(&call);
    CallBase *lowered = nullptr;
    if (auto *invoke = dyn_cast<InvokeInst>(&call))
        lowered = builder.CreateInvoke(callee, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
    else
        lowered = builder.CreateCall(callee, arguments);
    AttributeList attributes = call.getAttributes();
    for (unsigned i = fixed; i < call.arg_size(); i++)
        attributes = attributes.removeParamAttributes(call.getContext(), i);
    lowered->setAttributes(attributes);
    lowered->setCallingConv(call.getCallingConv());
    call.replaceAllUsesWith(lowered);
    call.eraseFromParent();
}

void add_rest_parameter(Function &function) {
    Function *lowered = Function::Create(with_rest(*function.getFunctionType()), function.getLinkage());
    function.getParent()->getFunctionList().insert(function.getIterator(), lowered);
    lowered->copyAttributesFrom(&function);
    lowered->setComdat(function.getComdat());
    lowered->copyMetadata(&function, 0);
#if LLVM_VERSION_MAJOR >= 19
    lowered->setIsNewDbgInfoFormat(function.IsNewDbgInfoFormat);
#endif
    lowered->splice(lowered->begin(), &function);
    for (Argument &parameter : function.args())
        parameter.replaceAllUsesWith(lowered->getArg(parameter.getArgNo()));
    lowered->takeName(&function);
    function.replaceAllUsesWith(lowered);
    function.eraseFromParent();
}

void lower_intrinsic(IntrinsicInst &call) {
    IRBuilder<> builder(&call);
    StructType *type = list_type(builder);
    Function &function = *call.getFunction();
    if (isa<VAStartInst>(call)) {
        if (!StringRef(function.getParent()->getTargetTriple()).starts_with("x86_64"))
            return refuse(function, &call, "a function with variable arguments can be traced only on x86-64");
        auto set = [&](Field field, Value *value) {
            builder.CreateStore(value, builder.CreateStructGEP(type, call.getArgOperand(0), field));
        };
        set(kIntegersRead, builder.getInt32(kAllIntegers));
        set(kFloatsRead, builder.getInt32(kAllFloats));
        set(kNextArgument, function.getArg(function.arg_size() - 1));
        set(kSavedRegisters, ConstantPointerNull::get(builder.getPtrTy()));
    } else if (isa<VACopyInst>(call)) {
        builder.CreateMemCpy(call.getArgOperand(0), MaybeAlign(), call.getArgOperand(1), MaybeAlign(),
                             function.getParent()->getDataLayout().getTypeAllocSize(type));
    } else if (call.getIntrinsicID() == Intrinsic::ptrmask) {
        // Newer versions of clang align the next argument with this, which the engines do not know.
        Value *address = builder.CreatePtrToInt(call.getArgOperand(0), builder.getInt64Ty());
        Value *step = builder.CreateSub(builder.CreateAnd(address, call.getArgOperand(1)), address);
        call.replaceAllUsesWith(builder.CreateGEP(builder.getInt8Ty(), call.getArgOperand(0), step));
    } else if (!isa<VAEndInst>(call)) {
        return;
    }
    call.eraseFromParent();
}

bool is_field(const Value *pointer, Field field) {
    const auto *address = dyn_cast<GEPOperator>(pointer);
    if (!address || address->getNumIndices() != 2) return false;
    const auto *type = dyn_cast<StructType>(address->getSourceElementType());
    return type && type->hasName() && type->getName().starts_with("struct.__va_list_tag") &&
           cast<ConstantInt>(address->getOperand(2))->equalsInt(field);
}

// va_arg first asks whether a register is left. The answer is always no, so it need not be in the path.
void skip_registers(Function &function) {
    SmallVector<WeakVH> asking;
    for (Instruction *instruction : instructions_of(function)) {
        auto *load = dyn_cast<LoadInst>(instruction);
        if (!load || !load->getType()->isIntegerTy(32)) continue;
        bool integers = is_field(load->getPointerOperand(), kIntegersRead);
        if (!integers && !is_field(load->getPointerOperand(), kFloatsRead)) continue;
        asking.emplace_back(load->getParent()->getTerminator());
        load->replaceAllUsesWith(ConstantInt::get(load->getType(), integers ? kAllIntegers : kAllFloats));
        load->eraseFromParent();
    }
    for (Value *handle : asking) {
        auto *branch = dyn_cast_or_null<BranchInst>(handle);
        if (!branch || !branch->isConditional()) continue;
        BasicBlock *from_register = branch->getSuccessor(0), *from_memory = branch->getSuccessor(1);
        // The block also has the code before va_arg, of which nothing may be folded away.
        if (auto *both = dyn_cast<BinaryOperator>(branch->getCondition());
            both && both->getOpcode() == Instruction::And)
            branch->setCondition(both->getOperand(0));
        auto *test = dyn_cast<ICmpInst>(branch->getCondition());
        if (!test || !isa<Constant>(test->getOperand(0)) || test->getPredicate() != CmpInst::ICMP_ULE)
            continue;
        branch->setCondition(ConstantInt::getFalse(function.getContext()));
        ConstantFoldTerminator(branch->getParent());
        BasicBlock *after = from_memory->getSingleSuccessor();
        DeleteDeadBlock(from_register);
        MergeBlockIntoPredecessor(from_memory);
        MergeBlockIntoPredecessor(after);
    }
}

// va_arg steps past an argument before it reads it. With the read first, one argument too many is reported as
// the bad read that it is, and not as a stray pointer.
void read_before_stepping(StoreInst &step) {
    auto *next = dyn_cast<GetElementPtrInst>(step.getValueOperand());
    if (!next || !is_field(step.getPointerOperand(), kNextArgument)) return;
    Instruction *read = step.getNextNode();
    if (isa<LoadInst, MemCpyInst>(read) && is_contained(read->operands(), next->getPointerOperand()))
        step.moveAfter(read);
}

} // namespace

void lower_variable_arguments(Instrumenter &instrumenter) {
    for (Function &function : instrumenter.module) {
        for (Instruction *instruction : instructions_of(function)) {
            auto *call = dyn_cast<CallBase>(instruction);
            if (!call || !call->getFunctionType()->isVarArg() || call->isInlineAsm()) continue;
            const auto *callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
            if (!callee || is_lowered(instrumenter, *callee)) lower_call(*call);
        }
    }
    for (Function &function : make_early_inc_range(instrumenter.module))
        if (is_lowered(instrumenter, function)) add_rest_parameter(function);
    for (Function &function : instrumenter.module) {
        skip_registers(function);
        for (Instruction *instruction : instructions_of(function)) {
            if (auto *call = dyn_cast<IntrinsicInst>(instruction))
                lower_intrinsic(*call);
            else if (auto *store = dyn_cast<StoreInst>(instruction))
                read_before_stepping(*store);
        }
    }
}

} // namespace opr
