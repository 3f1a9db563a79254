// Objects whose size is known at build time: locals, globals and structs passed or returned by value.
#pragma once

#include <optional>

#include "instrumenter/instrumenter.hpp"

namespace opr {

struct StaticObject {
    llvm::Value *base;
    uint64_t size;
    bool writable;
};

// Strips all address arithmetic.
llvm::Value *origin_of(llvm::Value *pointer);
// Whether the pointer can be used where its origin is not in sight.
bool escapes(const llvm::Value *pointer);
std::optional<StaticObject> static_object(llvm::Value *origin, const llvm::DataLayout &layout);
// Whether an access of `size` bytes is in bounds whatever the arguments are.
bool always_fits(llvm::Value *pointer, uint64_t size, bool write, const llvm::DataLayout &layout);

// An object needs a record (opr_object in models/objects.h) if a pointer to it can be used where its origin
// is not in sight. These make the records, and pad such objects so that no other starts at their end.
struct Records {
    llvm::DenseMap<llvm::Value *, llvm::Value *> record; // By the object's base.
    llvm::DenseMap<llvm::Value *, uint64_t> size;        // Without the padding.
};
void record_globals(Instrumenter &instrumenter, Records &records);
void record_locals(Instrumenter &instrumenter, llvm::Function &function, Records &records);

// The first instruction after the allocas that open a function.
llvm::Instruction *after_allocas(llvm::Function &function);

} // namespace opr
