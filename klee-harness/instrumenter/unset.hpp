// Finds uses of uninitialized memory, by following which bits of each value are unset.
//
//     int best;                       best.unset = ~0
//     if (a > 0) best = a;            if (a > 0) best.unset = 0
//     int twice = best << 1;          twice.unset = best.unset << 1      copying and computing are no use
//     if (twice > 9) ...              opr_check_value_set(site, twice.unset != 0)
//
// A use is a decision, an address, an argument of the C library, or the operator's status. The models check
// the result, and the bytes that they decide on (models/unset.h).
//
// Most values can never be unset, as `a` above. UnsetFlow finds those that can, and only they cost anything.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "instrumenter/bookkeeping.hpp"
#include "instrumenter/objects.hpp"

namespace opr {

// The metadata of the stores by which zero_locals() clears a variable. They do not set it.
inline constexpr const char *kZeroing = "opr.zeroing";

// A variable, or a struct that is passed or returned by value. Globals are always set.
std::optional<StaticObject> local_behind(llvm::Value *pointer, const llvm::DataLayout &layout);
// The bytes of a local that start unset: all but the padding at its end, which nearly every op_text copies.
uint64_t bytes_to_set(llvm::Value &local, const llvm::DataLayout &layout);
// False if, on every way through the function, each byte is written before it is read or its address leaves.
bool may_be_read_unset(llvm::Value &local, llvm::Function &function);

// Says which values and which memory may hold unset bits, for any arguments.
class UnsetFlow {
public:
    UnsetFlow(Instrumenter &instrumenter, llvm::ArrayRef<llvm::Function *> functions,
              llvm::ArrayRef<std::string> operators);

    bool may_be_unset(const llvm::Value *value) const { return values_.contains(value); }
    // What the pointer points at, when `function` uses it.
    bool may_point_at_unset(llvm::Value *pointer, const llvm::Function &function) const;
    bool may_return_unset(const llvm::Function &function) const { return returns_.contains(&function); }
    // For a struct that is passed by value, this is about its content.
    bool may_be_passed_unset(const llvm::Argument &parameter) const { return passed_.contains(&parameter); }
    // How many of the local's first bytes start unset.
    uint64_t unset_at_start(const llvm::Value &local) const { return sources_.lookup(&local); }
    bool is_operator(const llvm::Function &function) const { return operators_.contains(&function); }

private:
    void find_calls(const Instrumenter &instrumenter, const llvm::Function &function);
    bool may_recurse(const llvm::Function &function) const;
    void find_sources(const Instrumenter &instrumenter, llvm::Function &function);
    void follow(llvm::Instruction &instruction);
    void follow_call(llvm::CallInst &call);
    bool is_followed(llvm::Value *pointer) const;
    void add_memory(llvm::Value *pointer, const llvm::Function &function);
    void share_with_callers(const llvm::Function &function);
    void share_with_callees(const llvm::Function &function);
    size_t facts() const;

    const llvm::DataLayout &layout_;
    llvm::DenseMap<const llvm::Function *, std::vector<const llvm::Function *>> callers_, callees_;
    llvm::DenseSet<const llvm::Value *> values_, locals_, escaping_, too_large_, passed_;
    llvm::DenseMap<const llvm::Value *, uint64_t> sources_;
    llvm::DenseSet<const llvm::Function *> operators_;
    // Memory that is reached through pointers is not told apart. It may be unset in every function that can
    // run in the same call as one that puts unset bits there.
    llvm::DenseSet<const llvm::Function *> returns_, above_sharing_, sharing_;
};

// The function that a call runs, if it is the operator's own and is called as it is defined.
llvm::Function *own_callee(const llvm::CallInst &call);

// The integer that has a bit for each bit of `type`. Null for what is not followed: types of over 128 bits.
llvm::IntegerType *unset_type(llvm::Type *type, const llvm::DataLayout &layout);
using UnsetOf = llvm::function_ref<llvm::Value *(llvm::Value *)>;
// The unset bits of what an instruction computes from its operands alone.
llvm::Value *unset_result(llvm::IRBuilder<> &builder, llvm::Instruction &instruction, UnsetOf unset_of);

using RecordOf = llvm::function_ref<llvm::Value *(llvm::Value *)>;
// `original` are the function's instructions as UnsetFlow saw them. Their bounds must have been checked.
void check_unset(Instrumenter &instrumenter, const UnsetFlow &flow, const Records &records,
                 RecordOf record_of, llvm::ArrayRef<llvm::Instruction *> original);

} // namespace opr
