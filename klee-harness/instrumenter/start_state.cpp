// Stores what the constructors leave behind, so that each call can start from it (see models/start.c).
//
//     static int *table;
//     __attribute__((constructor)) static void fill(void) { table = calloc(2, 4); table[1] = 7; }
//
// Here the block becomes a global, and before every call two constants are copied: {0, 7} into that global,
// and its address into `table`. So no constructor is in a path, and whatever runs the pack needs to know
// nothing of them.
//
// Memory does not say which of its bytes are pointers. The constructors are therefore run twice, at different
// addresses: eight bytes that differ, and both times point at the same place of the same region, are one.
#include "instrumenter/start_state.hpp"

#include <dlfcn.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include <map>

#include "instrumenter/constructors.hpp"
#include "instrumenter/instrumenter.hpp"
#include "instrumenter/link.hpp"
#include "instrumenter/objects.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

constexpr uint64_t kPointerSize = sizeof(uintptr_t), kLargestStack = 8 << 20;
// Every call pays for restoring these. A block of malloc's takes up to three parts, with its records.
constexpr uint64_t kMostBytes = 16 << 20, kMostParts = 1 << 15;

// Tells which region of a run an address lies in, and where in it.
class Addresses {
public:
    explicit Addresses(const ConstructorRun &run) : run_(run) {
        for (size_t i = 0; i < run.regions.size(); i++)
            if (run.regions[i].size > 0) starts_[reinterpret_cast<uintptr_t>(run.regions[i].start)] = i;
    }

    std::optional<std::pair<size_t, uint64_t>> find(uintptr_t address) const {
        auto after = starts_.upper_bound(address);
        if (after == starts_.begin()) return std::nullopt;
        auto [start, region] = *std::prev(after);
        if (address - start >= run_.regions[region].size) return std::nullopt;
        return std::pair(region, address - start);
    }

private:
    const ConstructorRun &run_;
    std::map<uintptr_t, size_t> starts_;
};

uintptr_t word_at(StringRef bytes, uint64_t offset) {
    uintptr_t word = 0;
    if (offset + kPointerSize <= bytes.size()) std::memcpy(&word, bytes.data() + offset, kPointerSize);
    return word;
}

bool points_into_library(uintptr_t word) {
    Dl_info found;
    // Asking is slow, and libraries lie between 2^32 and 2^48.
    return word >> 32 != 0 && word >> 48 == 0 && dladdr(reinterpret_cast<void *>(word), &found) != 0;
}

class StartState {
public:
    StartState(Module &module, const ConstructorRun &first, const ConstructorRun &second)
        : module_(module), builder_(module.getContext()), first_(first), second_(second), in_first_(first),
          in_second_(second) {}

    // Returns what keeps it from being stored, if anything does.
    std::string store() {
        for (size_t i = 0; i < first_.regions.size(); i++)
            if (first_.regions[i].is_written && !first_.regions[i].name.empty()) waiting_.insert(i);
        std::vector<Constant *> parts;
        uint64_t bytes = 0;
        // A block joins the list when a pointer to it is found.
        for (size_t next = 0; next < waiting_.size(); next++) {
            size_t region = waiting_[next];
            bytes += first_.regions[region].size;
            if (bytes > kMostBytes || next >= kMostParts)
                return "the constructors leave more than 16 MiB, or more than 10,000 blocks, for each call "
                       "to restore";
            Constant *content = content_of(region);
            if (!content)
                return "the constructors leave a value in " + name_of(region) +
                       " that differs from run to run, or points into the C library";
            parts.push_back(ConstantStruct::getAnon(
                {object_for(region), constant(content), builder_.getInt64(first_.regions[region].size)}));
        }
        if (parts.empty()) return "";
        Constant *table = ConstantArray::get(ArrayType::get(parts[0]->getType(), parts.size()), parts);
        module_.getNamedGlobal("opr_start_parts")->setInitializer(constant(table));
        module_.getNamedGlobal("opr_start_part_count")->setInitializer(builder_.getInt64(parts.size()));
        return "";
    }

private:
    Constant *constant(Constant *value) {
        return new GlobalVariable(module_, value->getType(), true, GlobalValue::PrivateLinkage, value,
                                  "opr.start");
    }

    std::string name_of(size_t region) const {
        const std::string &name = first_.regions[region].name;
        return name.empty() ? "a block of the heap" : demangle(name);
    }

    Constant *object_for(size_t region) {
        const Region &described = first_.regions[region];
        if (!described.name.empty()) return module_.getNamedValue(described.name);
        GlobalVariable *&block = blocks_[region];
        if (!block) {
            Type *type = ArrayType::get(builder_.getInt8Ty(), described.size);
            block = new GlobalVariable(module_, type, false, GlobalValue::InternalLinkage,
                                       Constant::getNullValue(type), "opr.block");
            block->setAlignment(Align(alignof(std::max_align_t)));
            waiting_.insert(region);
        }
        return block;
    }

    // Null if the two words are not one pointer.
    Constant *pointer_for(uintptr_t one, uintptr_t other) {
        // A pointer to a local variable is of no use once its function has returned.
        if (first_.stack - one < kLargestStack && second_.stack - other < kLargestStack)
            return ConstantPointerNull::get(builder_.getPtrTy());
        auto target = one == other ? std::nullopt : in_first_.find(one);
        if (!target || target != in_second_.find(other)) return nullptr;
        return ConstantExpr::getGetElementPtr(builder_.getInt8Ty(), object_for(target->first),
                                              builder_.getInt64(target->second));
    }

    // Runs of bytes, with the pointers between them. Null if the region holds anything else.
    Constant *content_of(size_t region) {
        StringRef one(first_.regions[region].start, first_.regions[region].size),
            other(second_.regions[region].start, second_.regions[region].size);
        if (one.size() != other.size()) return nullptr;
        std::vector<Constant *> fields;
        uint64_t done = 0;
        auto add_bytes_until = [&](uint64_t end) {
            if (end > done)
                fields.push_back(
                    ConstantDataArray::getString(module_.getContext(), one.slice(done, end), false));
        };
        for (uint64_t at = 0; at < one.size(); at++) {
            if (Constant *pointer = pointer_for(word_at(one, at), word_at(other, at))) {
                add_bytes_until(at);
                fields.push_back(pointer);
                done = at + kPointerSize;
                at = done - 1;
            } else if (one[at] != other[at] ||
                       (at % kPointerSize == 0 && points_into_library(word_at(one, at)))) {
                return nullptr;
            }
        }
        add_bytes_until(one.size());
        return ConstantStruct::getAnon(module_.getContext(), fields, true);
    }

    Module &module_;
    IRBuilder<> builder_;
    const ConstructorRun &first_, &second_;
    Addresses in_first_, in_second_;
    SetVector<size_t> waiting_;
    std::map<size_t, GlobalVariable *> blocks_;
};

const char *fault_name(uint32_t fault) {
#define OPR_FAULT_NAME(constant, code, name, ...) {code, name},
    static const std::map<uint32_t, const char *> names{OPR_FAULTS(OPR_FAULT_NAME)};
    return names.at(fault);
}

const Function &first_constructor(const Function &initialize) {
    for (const Instruction &instruction : initialize.getEntryBlock())
        if (const auto *call = dyn_cast<CallInst>(&instruction))
            if (const Function *callee = call->getCalledFunction(); callee && callee->getSubprogram())
                return *callee;
    return initialize;
}

// Says why the state cannot be stored, or else stores it.
void run_and_store(Module &module, const Function &initialize, const json::Array &sites) {
    for (GlobalObject &object : module.global_objects())
        if (!object.hasName()) object.setName("opr.unnamed");
    ConstructorRun first = run_constructors(module);
    if (first.fault) {
        const json::Array &site = *sites[first.site].getAsArray();
        return refuse_all({site[1].getAsString()->str(), static_cast<unsigned>(*site[2].getAsInteger())},
                          Twine("a constructor ends in the fault ") + fault_name(first.fault));
    }
    ConstructorRun second = run_constructors(module);
    std::string problem = first.regions.size() == second.regions.size()
                              ? StartState(module, first, second).store()
                              : "the constructors do not do the same on every run";
    if (!problem.empty()) refuse_all(place_of(first_constructor(initialize), nullptr), problem);
}

json::Object describe_initialization(Module &module, const Function &initialize) {
    Reached by_constructors, by_calls;
    reach(&initialize, by_constructors);
    for (const Function &function : module)
        if (function.getName().starts_with("opr_enter_")) reach(&function, by_calls);
    json::Array functions, variables;
    SmallPtrSet<const Value *, 16> assigned_by_calls, used_by_constructors;
    for (Function &function : module) {
        if (!function.getSubprogram()) continue;
        if (by_constructors.contains(&function) && !by_calls.contains(&function))
            functions.push_back(function.getSubprogram()->getName().str());
        for (Instruction &instruction : instructions(function)) {
            if (auto *store = dyn_cast<StoreInst>(&instruction); store && by_calls.contains(&function))
                assigned_by_calls.insert(origin_of(store->getPointerOperand()));
            if (!by_constructors.contains(&function)) continue;
            for (Value *operand : instruction.operand_values())
                used_by_constructors.insert(origin_of(operand));
        }
    }
    for (const GlobalVariable &global : module.globals()) {
        SmallVector<DIGlobalVariableExpression *> described;
        global.getDebugInfo(described);
        if (global.isConstant() || described.empty()) continue;
        if (used_by_constructors.contains(&global) && !assigned_by_calls.contains(&global))
            variables.push_back(described.front()->getVariable()->getName().str());
    }
    return json::Object{{"functions", std::move(functions)}, {"variables", std::move(variables)}};
}

} // namespace

json::Object store_start_state(Module &module, const json::Array &sites) {
    Function *initialize = module.getFunction(kInitialize);
    if (!initialize) return {};
    json::Object described = describe_initialization(module, *initialize);
    run_and_store(module, *initialize, sites);
    initialize->eraseFromParent();
    return described;
}

} // namespace opr
