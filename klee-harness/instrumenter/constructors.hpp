// Runs a pack's constructors inside the instrumenter, with all of the pack's checks.
#pragma once

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <deque>

namespace opr {

// A function, a global, or a block from opr_allocate.
struct Region {
    std::string name; // Empty for a block.
    const char *start;
    uint64_t size;
    bool is_written; // By the constructors. A block always counts as written.
};

struct ConstructorRun {
    // Two runs of one program list the same regions in the same order, at different addresses.
    std::vector<Region> regions;
    // An opr_fault, and its site.
    uint32_t fault = 0, site = 0;
    // The constructors' frames lay below this address.
    uintptr_t stack = 0;

    // These own the regions' memory.
    std::unique_ptr<llvm::orc::LLJIT> compiler;
    std::deque<std::vector<std::max_align_t>> blocks;
};

// The module is instrumented and linked with the models, and all its globals have names.
ConstructorRun run_constructors(const llvm::Module &module);

} // namespace opr
