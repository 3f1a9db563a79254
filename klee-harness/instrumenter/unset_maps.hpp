// Reads and writes the unset bits of the memory that one function uses.
//
// A local that may be unset gets a second local of its size as its map. Other memory is asked through its
// record. An argument's or a result's bits cross a call in a global, a *mailbox*, which is filled just
// before that and read before any other call can be made.
#pragma once

#include "instrumenter/unset.hpp"

namespace opr {

class UnsetMaps {
public:
    // Makes the locals' maps, and takes the function's arguments out of their mailboxes.
    UnsetMaps(Instrumenter &instrumenter, const UnsetFlow &flow, const Records &records, RecordOf record_of,
              llvm::Function &function);

    llvm::Value *of_parameter(llvm::Argument &parameter) const { return parameters_.lookup(&parameter); }
    llvm::Value *load(llvm::IRBuilder<> &builder, llvm::Value *pointer, llvm::IntegerType *type);
    // `at` has just written these bytes.
    void store(llvm::IRBuilder<> &builder, llvm::Instruction &at, llvm::Value *pointer, llvm::Value *bits);
    void set(llvm::IRBuilder<> &builder, llvm::Value *pointer, uint64_t size);
    // A function with no model has been given this pointer.
    void set_whole(llvm::IRBuilder<> &builder, llvm::Value *pointer);
    // Both are in locals or globals.
    void copy(llvm::IRBuilder<> &builder, llvm::Value *to, llvm::Value *from, uint64_t size);

    llvm::Value *mailbox(llvm::Argument &parameter);
    llvm::Value *result_mailbox() { return mailbox("result"); }
    // For a struct that is passed or returned by value.
    void send(llvm::IRBuilder<> &builder, llvm::Value *pointer, llvm::Argument &parameter);
    void receive(llvm::IRBuilder<> &builder, llvm::Instruction &at, llvm::Value *pointer,
                 llvm::Argument &parameter);

private:
    void add_map(llvm::IRBuilder<> &builder, const Records &records, llvm::Value &local);
    // Null unless the pointer is into a local that has a map.
    llvm::Value *address_in_map(llvm::IRBuilder<> &builder, llvm::Value *pointer);
    llvm::Value *mailbox(const std::string &name);

    Instrumenter &instrumenter_;
    const UnsetFlow &flow_;
    RecordOf record_of_;
    llvm::Function &function_;
    const llvm::DataLayout &layout_;
    llvm::DenseMap<llvm::Value *, llvm::Value *> maps_, parameters_;
};

} // namespace opr
