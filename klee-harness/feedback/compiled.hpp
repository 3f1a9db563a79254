// One operator of a pack, compiled in memory after its bitcode has been given calls of this program's
// functions.
//
// It is made from the pack's own bitcode, so its paths, sites and faults are those of operators.so.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <memory>

#include "common/pack.hpp"

namespace llvm::orc {
class LLJIT;
}

namespace opr {

struct Additions {
    // Is given what the operator needs of pack.bc, with its debug information.
    std::function<void(llvm::Module &)> to_operator;
    // Is given the same once the native hooks are in it.
    std::function<void(llvm::Module &)> to_runtime;
    void (*on_decision)(uint32_t site, uint64_t value);
    bool optimize;
};

class CompiledOperator {
public:
    // `runtime` is the file of the native hooks' bitcode.
    CompiledOperator(const Pack &pack, uint32_t op, const std::string &runtime, const Additions &additions);
    ~CompiledOperator();

    const opr_signature &signature() const { return signature_; }
    // How many decisions the pack allows a call, besides those for its texts.
    uint64_t step_budget() const;
    // Runs with `budget` in place of the pack's step budget.
    Trace call(std::span<const View> arguments, uint64_t budget);

private:
    opr_signature signature_;
    uint64_t own_budget_, budget_ = 0;
    void *entry_ = nullptr;
    opr_pack_interface interface_{};
    std::unique_ptr<llvm::orc::LLJIT> compiler_;
    std::optional<Pack> pack_;
};

// Throws BadInput if the file is not bitcode that this LLVM reads.
std::unique_ptr<llvm::Module> load_bitcode(const std::string &path, llvm::LLVMContext &context);

// Adds a call of a function of this program, which must take arguments of these types.
template <class Hook>
void call_hook(llvm::IRBuilder<> &builder, Hook *hook, llvm::ArrayRef<llvm::Value *> with) {
    std::vector<llvm::Type *> types;
    for (llvm::Value *argument : with) types.push_back(argument->getType());
    llvm::Value *address =
        builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(hook)), builder.getPtrTy());
    builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), types, false), address, with);
}

} // namespace opr
