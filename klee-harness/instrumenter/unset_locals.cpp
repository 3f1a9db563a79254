// Shows, where it can, that a local variable is written before it is read. Such a variable needs no check.
#include <llvm/ADT/BitVector.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/unset.hpp"

using namespace llvm;

namespace opr {
namespace {

struct Access {
    const Instruction *at;
    bool writes;
    uint64_t start, end;
};

class AccessFinder {
public:
    AccessFinder(Value &local, const DataLayout &layout)
        : layout_(layout), size_(bytes_to_set(local, layout)) {
        visit(local);
    }

    void add_whole_read(const Instruction &at) { by_block[at.getParent()].push_back({&at, false, 0, size_}); }

    DenseMap<const BasicBlock *, std::vector<Access>> by_block;

private:
    void visit(Value &pointer) {
        for (Use &use : pointer.uses()) {
            auto *user = cast<Instruction>(use.getUser());
            auto *call = dyn_cast<CallInst>(user);
            auto *operation = dyn_cast<MemIntrinsic>(user);
            unsigned position = use.getOperandNo();
            if (user->getMetadata(kZeroing) || isa<ICmpInst>(user)) continue;
            if (isa<GetElementPtrInst>(user))
                visit(*user);
            else if (isa<LoadInst>(user))
                add(*user, pointer, false, layout_.getTypeStoreSize(user->getType()));
            else if (isa<StoreInst>(user) && position == 1)
                add(*user, pointer, true, layout_.getTypeStoreSize(user->getOperand(0)->getType()));
            else if (operation && isa<ConstantInt>(operation->getLength()))
                add(*user, pointer, position == 0, cast<ConstantInt>(operation->getLength())->getZExtValue());
            else if (call && call->isArgOperand(&use) && call->getParamStructRetType(position))
                add(*user, pointer, true, layout_.getTypeAllocSize(call->getParamStructRetType(position)));
            else
                add_whole_read(*user);
        }
    }

    // With an index that is no constant, a read may be of any byte, and a write is certain of none.
    void add(const Instruction &at, Value &pointer, bool writes, uint64_t size) {
        APInt offset(64, 0);
        if (isa<GEPOperator>(pointer.stripAndAccumulateConstantOffsets(layout_, offset, true))) {
            if (!writes) add_whole_read(at);
            return;
        }
        uint64_t start = offset.getLimitedValue(size_);
        by_block[at.getParent()].push_back({&at, writes, start, std::min(size_, start + size)});
    }

    const DataLayout &layout_;
    const uint64_t size_;
};

// Before version 18, LLVM aligns 128 bits less strictly than C does. clang then spells the padding of a
// struct such as op_decimal as a last member.
bool ends_in_spelled_padding(const StructType &record) {
    const auto *bytes = dyn_cast<ArrayType>(record.elements().back());
    return bytes && bytes->getElementType()->isIntegerTy(8) && bytes->getNumElements() < sizeof(__int128) &&
           any_of(record.elements(), [](const Type *member) { return member->isIntegerTy(128); });
}

uint64_t end_of_last_member(Type *type, const DataLayout &layout) {
    auto *record = dyn_cast<StructType>(type);
    if (!record || record->getNumElements() == 0) return layout.getTypeStoreSize(type);
    unsigned last = record->getNumElements() - 1;
    if (ends_in_spelled_padding(*record)) last--;
    uint64_t start = layout.getStructLayout(record)->getElementOffset(last);
    return start + end_of_last_member(record->getElementType(last), layout);
}

} // namespace

std::optional<StaticObject> local_behind(Value *pointer, const DataLayout &layout) {
    Value *origin = origin_of(pointer);
    return isa<Constant>(origin) ? std::nullopt : static_object(origin, layout);
}

uint64_t bytes_to_set(Value &local, const DataLayout &layout) {
    auto *variable = dyn_cast<AllocaInst>(&local);
    Type *type =
        variable ? variable->getAllocatedType() : cast<Argument>(local).getPointeeInMemoryValueType();
    return end_of_last_member(type, layout);
}

bool may_be_read_unset(Value &local, Function &function) {
    const DataLayout &layout = function.getParent()->getDataLayout();
    auto *parameter = dyn_cast<Argument>(&local);
    if (parameter && parameter->hasByValAttr()) return false;
    AccessFinder accesses(local, layout);
    if (parameter)
        for (BasicBlock &block : function)
            if (isa<ReturnInst>(block.getTerminator())) accesses.add_whole_read(*block.getTerminator());
    // A copy within the variable reads before it writes.
    for (auto &[block, list] : accesses.by_block)
        sort(list, [](const Access &a, const Access &b) {
            return a.at == b.at ? a.writes < b.writes : a.at->comesBefore(b.at);
        });

    // For each block, the bytes that may be unset when it starts.
    DenseMap<const BasicBlock *, BitVector> unset_at;
    unset_at[&function.getEntryBlock()] = BitVector(bytes_to_set(local, layout), true);
    std::vector<const BasicBlock *> waiting{&function.getEntryBlock()};
    while (!waiting.empty()) {
        const BasicBlock *block = waiting.back();
        waiting.pop_back();
        BitVector unset = unset_at[block];
        for (const Access &access : accesses.by_block.lookup(block)) {
            if (access.writes)
                unset.reset(access.start, access.end);
            else if (unset.find_first_in(access.start, access.end) >= 0)
                return true;
        }
        for (const BasicBlock *next : successors(block)) {
            if (!unset.test(unset_at[next])) continue; // Nothing is unset here that was not known to be.
            unset_at[next] |= unset;
            waiting.push_back(next);
        }
    }
    return false;
}

} // namespace opr
