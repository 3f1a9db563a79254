#include "instrumenter/constructors.hpp"

#include <fcntl.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <unistd.h>

#include <csetjmp>
#include <cstring>

#include "instrumenter/link.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

constexpr uint64_t kMostDecisions = 1 << 27;
constexpr StringLiteral kBefore = "opr_before_constructors", kAfter = "opr_after_constructors",
                        kAddresses = "opr.addresses";

// The hooks of runtime/hooks.h, which here record no path.
ConstructorRun *running = nullptr;
uint64_t decisions = 0;
std::jmp_buf escape;

[[noreturn]] void on_fault(uint32_t site, uint32_t fault) {
    running->site = site;
    // op_raise ends a call with no fault, but there is no call to end.
    running->fault = static_cast<uint8_t>(fault) == OPR_NO_FAULT ? OPR_CRASH : static_cast<uint8_t>(fault);
    std::longjmp(escape, 1);
}

uint64_t on_pin(uint32_t site, uint64_t value) {
    if (++decisions > kMostDecisions) on_fault(site, OPR_HANG);
    return value;
}

bool on_branch(uint32_t site, bool condition) { return on_pin(site, condition) != 0; }
bool on_known(bool condition) { return condition; }
uintptr_t on_example(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The region has a byte to spare, so that a pointer just past the block still lies in it.
void *on_allocate(uint64_t size) {
    void *block = running->blocks.emplace_back(size / sizeof(std::max_align_t) + 1).data();
    std::memset(block, 0, size + 1); // The vector need not clear the padding inside max_align_t.
    running->regions.push_back({"", static_cast<const char *>(block), size + 1, true});
    return block;
}

template <class Hook> void attach(Module &module, StringRef name, Hook *hook) {
    Function *declared = module.getFunction(name);
    if (!declared) return;
    IRBuilder<> builder(module.getContext());
    declared->replaceAllUsesWith(
        builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(hook)), builder.getPtrTy()));
    declared->eraseFromParent();
}

void attach_hooks(Module &module) {
    attach(module, "opr_fault", on_fault);
    attach(module, "opr_pin", on_pin);
    attach(module, "opr_branch", on_branch);
    attach(module, "opr_known", on_known);
    attach(module, "opr_example", on_example);
    attach(module, "opr_allocate", on_allocate);
    // The other hooks only tell the runtime something, which nobody here needs to know.
    for (Function &hook : module)
        if (hook.isDeclaration() && hook.getName().starts_with("opr_") && hook.getReturnType()->isVoidTy())
            IRBuilder<>(BasicBlock::Create(module.getContext(), "", &hook)).CreateRetVoid();
}

void check(Error error) {
    if (error) fail("the constructors cannot be run: " + toString(std::move(error)));
}

template <class T> T checked(Expected<T> result) {
    check(result.takeError());
    return std::move(*result);
}

// Adds a table of the addresses of all definitions, and returns their regions without those addresses.
std::vector<Region> list_definitions(Module &module) {
    std::vector<Region> regions;
    std::vector<Constant *> addresses;
    for (GlobalObject &object : module.global_objects()) {
        if (object.isDeclaration()) continue;
        object.setUnnamedAddr(GlobalValue::UnnamedAddr::None); // Or two constants could share an address.
        uint64_t size =
            isa<Function>(object) ? 1 : module.getDataLayout().getTypeAllocSize(object.getValueType());
        regions.push_back({object.getName().str(), nullptr, size, false});
        addresses.push_back(&object);
    }
    auto *type = ArrayType::get(PointerType::get(module.getContext(), 0), addresses.size());
    new GlobalVariable(module, type, true, GlobalValue::ExternalLinkage, ConstantArray::get(type, addresses),
                       kAddresses);
    return regions;
}

// Compiles a copy of just what the constructors reach.
void compile(const Module &original, ConstructorRun &run) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(original, stream);
    auto context = std::make_unique<LLVMContext>();
    std::unique_ptr<Module> module = checked(parseBitcodeFile({bitcode, "pack"}, *context));
    StripDebugInfo(*module);
    prune(*module, [](const GlobalValue &value) {
        StringRef name = value.getName();
        return name == kBefore || name == kInitialize || name == kAfter;
    });
    attach_hooks(*module);
    run.regions = list_definitions(*module);

    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    orc::JITTargetMachineBuilder machine{Triple(module->getTargetTriple())};
    machine.setRelocationModel(Reloc::PIC_).setCodeGenOptLevel({});
    run.compiler = checked(orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
    run.compiler->getMainJITDylib().addGenerator(
        checked(orc::DynamicLibrarySearchGenerator::GetForCurrentProcess('\0')));
    check(run.compiler->addIRModule({std::move(module), std::move(context)}));
    const auto *addresses = checked(run.compiler->lookup(kAddresses)).toPtr<const char *const *>();
    for (Region &region : run.regions) region.start = *addresses++;
}

// What a constructor prints must not mix with the instrumenter's answer.
void call_silently(void (*function)()) {
    int output = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    if (setjmp(escape) == 0) function();
    std::fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    close(nowhere);
}

} // namespace

ConstructorRun run_constructors(const Module &module) {
    ConstructorRun run;
    compile(module, run);
    auto function = [&](StringRef name) { return checked(run.compiler->lookup(name)).toPtr<void (*)()>(); };
    running = &run;
    decisions = 0;
    run.stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));

    function(kBefore)();
    std::vector<std::string> before;
    for (const Region &region : run.regions) before.emplace_back(region.start, region.size);
    call_silently(function(kInitialize));
    function(kAfter)();
    for (auto [region, content] : zip(run.regions, before))
        region.is_written |= StringRef(region.start, region.size) != content;
    running = nullptr;
    return run;
}

} // namespace opr
