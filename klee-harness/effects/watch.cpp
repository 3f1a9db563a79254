#include "effects/watch.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <set>

#include "effects/names.hpp"
#include "effects/notes.hpp"
#include "feedback/compiled.hpp"
#include "instrumenter/bookkeeping.hpp"

using namespace llvm;

namespace opr {
namespace {

using Source = messages::EffectSource;

constexpr StringRef kModel = "opr_model_";

// Code that was inlined counts for the line that calls it. Null if the instruction has no line.
const DILocation *location_of(const Instruction &instruction) {
    const DILocation *location = instruction.getDebugLoc().get();
    while (location && location->getInlinedAt()) location = location->getInlinedAt();
    return location && location->getLine() ? location : nullptr;
}

void gather_operands(const Value *value, std::set<const Instruction *> &operands) {
    const auto *instruction = dyn_cast_or_null<Instruction>(value);
    if (!instruction || !operands.insert(instruction).second) return;
    for (const Value *operand : instruction->operands()) gather_operands(operand, operands);
}

bool is_hook(const Function *callee) {
    return callee && callee->getName().starts_with("opr_") && !callee->getName().starts_with(kModel);
}

// Jumps and hooks say nothing about the source, and differ between builds.
bool marks_its_line(const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    return !isa<PHINode, AllocaInst, DbgInfoIntrinsic, BranchInst>(instruction) &&
           !(call && is_hook(call->getCalledFunction()));
}

std::string name_of(const Function *callee) {
    if (!callee) return "the function";
    StringRef name = callee->getSubprogram() ? callee->getSubprogram()->getName() : callee->getName();
    name.consume_front(kModel);
    return demangle(name.str());
}

class FunctionWatcher {
public:
    explicit FunctionWatcher(Function &function)
        : function_(function), layout_(function.getParent()->getDataLayout()),
          builder_(function.getContext()) {}

    void run() {
        std::vector<Instruction *> original;
        for (Instruction &instruction : instructions(function_))
            if (!is_bookkeeping(instruction)) original.push_back(&instruction);
        builder_.SetInsertPoint(&function_.getEntryBlock().front());
        note(Source::ENTER, {name_of(&function_)}, nullptr, nullptr);
        const Instruction *marked = nullptr;
        for (Instruction *instruction : original) {
            builder_.SetInsertPoint(instruction);
            location_ = location_of(*instruction);
            if (location_ && marks_its_line(*instruction)) {
                if (!marked || marked->getParent() != instruction->getParent() ||
                    location_of(*marked)->getLine() != location_->getLine())
                    note(Source::LINE, {}, nullptr, nullptr);
                marked = instruction;
            }
            if (auto *end = dyn_cast<ReturnInst>(instruction))
                note(Source::LEAVE, {"the result of " + name_of(&function_)}, nullptr, end->getReturnValue());
            else if (location_)
                watch(*instruction);
        }
    }

private:
    void watch(Instruction &instruction) {
        if (auto *load = dyn_cast<LoadInst>(&instruction)) {
            builder_.SetInsertPoint(load->getNextNode());
            if (auto target = target_of(load->getPointerOperand(), layout_))
                note(Source::READ, *target, load->getPointerOperand(), load);
        } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
            if (auto target = target_of(store->getPointerOperand(), layout_))
                note(Source::WRITE, *target, store->getPointerOperand(), store->getValueOperand());
        } else if (auto *copy = dyn_cast<MemIntrinsic>(&instruction)) {
            if (auto *transfer = dyn_cast<MemTransferInst>(copy))
                note_block(Source::READ, transfer->getRawSource(), copy->getLength());
            builder_.SetInsertPoint(copy->getNextNode());
            note_block(Source::WRITE, copy->getRawDest(), copy->getLength());
        } else if (auto *call = dyn_cast<CallInst>(&instruction)) {
            if (!isa<IntrinsicInst>(call) && !is_hook(call->getCalledFunction())) watch_call(*call);
        }
    }

    void watch_call(CallInst &call) {
        Function *callee = call.getCalledFunction();
        std::string name = name_of(callee);
        // A model takes a site first, and then an object for each pointer.
        auto pointers = count_if(call.args(), [](Value *each) { return each->getType()->isPointerTy(); });
        auto first =
            static_cast<unsigned>(callee && callee->getName().starts_with(kModel) ? 1 + pointers / 2 : 0);
        for (unsigned i = first; i < call.arg_size(); i++) {
            // A large struct is passed as a pointer, and the call itself copies it.
            if (llvm::Type *copied = call.getParamByValType(i))
                note_block(Source::READ, call.getArgOperand(i),
                           builder_.getInt64(layout_.getTypeAllocSize(copied).getFixedValue()));
            std::optional<NamedValue> parameter;
            if (callee && is_users(*callee) && i < callee->arg_size())
                parameter = parameter_of(*callee->getArg(i));
            NamedValue argument = parameter.value_or(NamedValue{std::to_string(i - first + 1)});
            note(Source::ARGUMENT, {"argument " + argument.name + " of " + name, argument.type}, nullptr,
                 call.getArgOperand(i));
        }
        if (callee && is_users(*callee)) return;
        builder_.SetInsertPoint(call.getNextNode());
        call_hook(builder_, notes::library_returned,
                  {add_source(Source::LIBRARY_WRITE, {"what " + name + " writes"}, nullptr)});
        if (!call.getType()->isVoidTy())
            note(Source::LIBRARY_RESULT, {"the result of " + name}, nullptr, &call);
    }

    void note(Source::Kind kind, const NamedValue &named, Value *location, Value *value) {
        Value *nowhere = ConstantPointerNull::get(builder_.getPtrTy()), *copy = nowhere;
        uint64_t size = value ? layout_.getTypeStoreSize(value->getType()).getFixedValue() : 0;
        if (value) {
            copy = copy_for(value->getType());
            if (value->getType()->isAggregateType())
                builder_.CreateMemSet(copy, builder_.getInt8(0), size, MaybeAlign());
            bool is_truth = value->getType()->isIntegerTy(1);
            builder_.CreateStore(is_truth ? builder_.CreateZExt(value, builder_.getInt8Ty()) : value, copy);
        }
        call_hook(
            builder_, notes::effect,
            {add_source(kind, named, value), location ? location : nowhere, copy, builder_.getInt64(size)});
    }

    void note_block(Source::Kind kind, Value *start, Value *size) {
        if (auto target = target_of(start, layout_))
            call_hook(builder_, notes::effect,
                      {add_source(kind, *target, nullptr), start, start,
                       builder_.CreateZExt(size, builder_.getInt64Ty())});
    }

    Value *copy_for(llvm::Type *type) {
        AllocaInst *&copy = copies_[type];
        if (!copy) copy = IRBuilder<>(&function_.getEntryBlock().front()).CreateAlloca(type);
        return copy;
    }

    Value *add_source(Source::Kind kind, const NamedValue &named, const Value *value) {
        Source &source = *notes::taken().add_sources();
        StringRef file = location_ ? location_->getFilename() : function_.getSubprogram()->getFilename();
        file.consume_front("./");
        source.set_kind(kind);
        source.set_file(file.str());
        source.set_line(location_ ? location_->getLine() : function_.getSubprogram()->getLine());
        source.set_function(name_of(&function_));
        source.set_name(named.name);
        if (value) source.set_spelling(spelling_of(*value->getType(), named.type));
        if (kind == Source::READ || kind == Source::WRITE) add_parts(source, named);
        std::set<const Instruction *> operands;
        gather_operands(value, operands);
        std::set<uint32_t> lines;
        for (const Instruction *operand : operands)
            if (const DILocation *at = location_of(*operand)) lines.insert(at->getLine());
        source.mutable_operand_lines()->Add(lines.begin(), lines.end());
        return builder_.getInt32(static_cast<uint32_t>(notes::taken().sources_size() - 1));
    }

    Function &function_;
    const DataLayout &layout_;
    IRBuilder<> builder_;
    const DILocation *location_ = nullptr;
    DenseMap<llvm::Type *, AllocaInst *> copies_;
};

// The hook's last two arguments are a range that library code writes.
void watch_library_writes(Function *hook) {
    if (!hook) return;
    for (User *user : hook->users()) {
        auto *call = cast<CallInst>(user);
        if (is_users(*call->getFunction())) continue;
        // In a pack that has both hooks, this one calls the two for the same range.
        if (hook->getName() == "opr_note_written" && call->getFunction()->getName() == "opr_check_write")
            continue;
        IRBuilder<> builder(call->getNextNode());
        unsigned count = call->arg_size();
        call_hook(builder, notes::library_writes,
                  {call->getArgOperand(count - 2), call->getArgOperand(count - 1)});
    }
}

} // namespace

void watch_effects(Module &module) {
#if LLVM_VERSION_MAJOR >= 19
    module.setIsNewDbgInfoFormat(false);
#endif
    for (Function &function : module)
        if (function.isDeclaration() && !is_hook(&function))
            notes::taken().add_externals(function.getName().str());
    // A pack from before the check for uninitialized memory has only opr_check_write.
    Function *check = module.getFunction("opr_check_writable");
    watch_library_writes(check ? check : module.getFunction("opr_check_write"));
    watch_library_writes(module.getFunction("opr_note_written"));
    for (Function &function : module)
        if (is_users(function)) FunctionWatcher(function).run();
    IRBuilder<> builder(&module.getFunction("opr_begin")->getEntryBlock().front());
    Value *lookup = module.getFunction("opr_lookup");
    call_hook(builder, notes::start, {lookup ? lookup : ConstantPointerNull::get(builder.getPtrTy())});
}

} // namespace opr
