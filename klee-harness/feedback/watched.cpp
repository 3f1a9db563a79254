#include "feedback/watched.hpp"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include "instrumenter/bookkeeping.hpp"
#include "runtime/budget.h"

namespace opr {
namespace {

// A process runs one call at a time, so one watcher serves all.
Watcher *listening = nullptr;

void on_branch(uint32_t site, uint64_t value) {
    if (listening) listening->decision(site, value);
}
void on_integers(uint32_t place, int64_t left, int64_t right) {
    if (listening) listening->integers(place, left, right);
}
void on_floats(uint32_t place, double left, double right) {
    if (listening) listening->floats(place, left, right);
}

[[noreturn]] void refuse(const std::string &why) {
    throw BadInput("cannot compile the pack for a search: " + why, "make it again with `opreplay build`");
}

template <class T> T checked(llvm::Expected<T> result) {
    if (!result) refuse(llvm::toString(result.takeError()));
    return std::move(*result);
}

std::unique_ptr<llvm::Module> load(const std::string &path, llvm::LLVMContext &context) {
    llvm::SMDiagnostic problem;
    std::unique_ptr<llvm::Module> module = llvm::parseIRFile(path, problem, context);
    if (!module) refuse(path + ": " + problem.getMessage().str());
    return module;
}

// Drops all that the named globals do not need, and perhaps optimizes the rest.
void keep_only(llvm::Module &module, std::initializer_list<llvm::StringRef> names, bool optimize) {
    llvm::internalizeModule(
        module, [&](const llvm::GlobalValue &value) { return llvm::is_contained(names, value.getName()); });
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager components;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder;
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    if (optimize)
        builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O1).run(module, modules);
    else
        llvm::GlobalDCEPass().run(module, modules);
}

template <class Hook>
void call_hook(llvm::IRBuilder<> &builder, Hook *hook, llvm::ArrayRef<llvm::Value *> with) {
    std::vector<llvm::Type *> types;
    for (llvm::Value *argument : with) types.push_back(argument->getType());
    llvm::Value *address =
        builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(hook)), builder.getPtrTy());
    builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), types, false), address, with);
}

void watch_comparison(llvm::CmpInst &comparison, uint32_t place) {
    llvm::IRBuilder<> builder(&comparison);
    llvm::Value *left = comparison.getOperand(0), *right = comparison.getOperand(1);
    if (left->getType()->isIntegerTy()) {
        auto widen = [&](llvm::Value *value) {
            return builder.CreateIntCast(value, builder.getInt64Ty(), !comparison.isUnsigned());
        };
        call_hook(builder, on_integers, {builder.getInt32(place), widen(left), widen(right)});
    } else if (left->getType()->isFloatingPointTy()) {
        auto widen = [&](llvm::Value *value) { return builder.CreateFPCast(value, builder.getDoubleTy()); };
        call_hook(builder, on_floats, {builder.getInt32(place), widen(left), widen(right)});
    }
}

// Where a function of floats stops being defined, as if the code had compared its first argument with that.
std::vector<double> edges_of_domain(llvm::StringRef function) {
    function.consume_front("llvm.");
    function = function.split('.').first;
    function.consume_back("f");
    auto is_one_of = [&](const std::vector<llvm::StringRef> &names) {
        return llvm::is_contained(names, function);
    };
    if (is_one_of({"sqrt", "log", "log2", "log10", "pow"})) return {0};
    if (is_one_of({"asin", "acos", "atanh", "acosh", "log1p"})) return {-1, 1};
    return {};
}

void watch_edge(llvm::Instruction &before, llvm::Value *value, double edge, uint32_t place) {
    if (!value->getType()->isFloatingPointTy() || llvm::isa<llvm::Constant>(value)) return;
    llvm::IRBuilder<> builder(&before);
    call_hook(builder, on_floats,
              {builder.getInt32(place), builder.CreateFPCast(value, builder.getDoubleTy()),
               llvm::ConstantFP::get(builder.getDoubleTy(), edge)});
}

// Addresses differ from run to run, and a search must not.
bool compares_addresses(const llvm::Value &value, unsigned depth = 4) {
    if (llvm::isa<llvm::PtrToIntInst>(value)) return true;
    if (depth == 0 || !llvm::isa<llvm::CmpInst, llvm::BinaryOperator, llvm::CastInst>(value)) return false;
    return llvm::any_of(llvm::cast<llvm::User>(value).operands(),
                        [&](const llvm::Use &operand) { return compares_addresses(*operand, depth - 1); });
}

void watch_comparisons(const std::vector<llvm::Function *> &functions) {
    uint32_t places = 0;
    for (llvm::Function *function : functions)
        for (llvm::Instruction &instruction : llvm::instructions(*function)) {
            if (is_bookkeeping(instruction)) continue;
            auto *comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction);
            auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
            if (comparison && !compares_addresses(*comparison)) watch_comparison(*comparison, places++);
            if (instruction.getOpcode() == llvm::Instruction::FDiv)
                watch_edge(instruction, instruction.getOperand(1), 0, places++);
            if (call && call->getCalledFunction() && call->arg_size() > 0)
                for (double edge : edges_of_domain(call->getCalledFunction()->getName()))
                    watch_edge(instruction, call->getArgOperand(0), edge, places++);
        }
}

void watch_decisions(llvm::Module &module) {
    for (const char *name : {"opr_branch", "opr_pin"}) {
        llvm::Function &hook = *module.getFunction(name);
        llvm::IRBuilder<> builder(&*hook.getEntryBlock().getFirstInsertionPt());
        call_hook(builder, on_branch,
                  {hook.getArg(0), builder.CreateZExt(hook.getArg(1), builder.getInt64Ty())});
    }
}

// After a function such as snprintf, which may have written anywhere, the runtime clears the whole buffer of
// a text result. That would take most of a search's time, so here it clears only the start. Whatever the
// search finds is run again in operators.so.
void clear_less(llvm::Module &module) {
    constexpr uint64_t kWholeBuffer = 1 << 19, kStartOfBuffer = 4096;
    llvm::Function &hook = *module.getFunction("opr_wrote");
    llvm::IRBuilder<> builder(&*hook.getEntryBlock().getFirstInsertionPt());
    llvm::Value *end = hook.getArg(0), *is_whole = builder.CreateICmpUGE(end, builder.getInt64(kWholeBuffer));
    llvm::Value *less = builder.CreateSelect(is_whole, builder.getInt64(kStartOfBuffer), end);
    end->replaceUsesWithIf(
        less, [&](llvm::Use &use) { return use.getUser() != is_whole && use.getUser() != less; });
}

// The runtime reads the pack's tables and its step budget from globals. Here those are the caller's own.
void place_global(llvm::Module &module, const char *name, const void *at) {
    llvm::GlobalVariable *global = module.getGlobalVariable(name, true);
    llvm::IRBuilder<> builder(module.getContext());
    global->replaceAllUsesWith(
        builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(at)), builder.getPtrTy()));
    global->eraseFromParent();
}

std::unique_ptr<llvm::orc::LLJIT> start_compiler() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // No features of this machine's processor are named, as in operators.so.
    llvm::orc::JITTargetMachineBuilder machine(
        checked(llvm::orc::JITTargetMachineBuilder::detectHost()).getTargetTriple());
    machine.setRelocationModel(llvm::Reloc::PIC_);
    auto compiler = checked(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
    compiler->getMainJITDylib().addGenerator(
        checked(llvm::orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(
            compiler->getDataLayout().getGlobalPrefix())));
    return compiler;
}

} // namespace

struct WatchedOperator::Compiled {
    opr_signature signature;
    Constants constants;
    uint64_t own_budget = OPR_BASE_BUDGET, budget = 0;
    void *entry = nullptr;
    opr_pack_interface interface {};
    std::unique_ptr<llvm::orc::LLJIT> compiler;
    std::optional<Pack> pack;
};

WatchedOperator::WatchedOperator(const Pack &pack, uint32_t op, const std::string &runtime)
    : compiled_(std::make_unique<Compiled>()) {
    Compiled &made = *compiled_;
    made.signature = pack.operators()[op];
    std::string entry = std::string("opr_enter_") + made.signature.name;
    auto context = std::make_unique<llvm::LLVMContext>();
    std::unique_ptr<llvm::Module> module = load(pack.folder() + "/pack.bc", *context);
    if (llvm::GlobalVariable *own = module->getGlobalVariable("op_step_budget"))
        made.own_budget = own->getInitializer()->getUniqueInteger().getZExtValue();
    bool reads_float_flags = module->getGlobalVariable("opr_reads_float_flags");
    keep_only(*module, {entry, "opr_leaked", "op_step_budget"}, false);

    // Only the operator's sources have debug information. The models of the C library have none.
    std::vector<llvm::Function *> own;
    for (llvm::Function &function : *module)
        if (!function.isDeclaration() && function.getSubprogram()) own.push_back(&function);
    made.constants = constants_in(own);
    watch_comparisons(own);
    llvm::StripDebugInfo(*module);
    if (llvm::Linker::linkModules(*module, load(runtime, *context))) refuse("the runtime does not link");
    watch_decisions(*module);
    clear_less(*module);
    place_global(*module, "opr_operators", &made.signature);
    place_global(*module, "opr_entries", &made.entry);
    place_global(*module, "op_step_budget", &made.budget);
    // The runtime asks only whether this one has an address.
    place_global(*module, "opr_reads_float_flags", reads_float_flags ? &made : nullptr);
    keep_only(*module, {entry, "opr_call", "opr_interrupt"}, true);

    made.compiler = start_compiler();
    if (llvm::Error error = made.compiler->addIRModule({std::move(module), std::move(context)}))
        refuse(llvm::toString(std::move(error)));
    auto address = [&](const std::string &name) { return checked(made.compiler->lookup(name)); };
    made.entry = address(entry).toPtr<void *>();
    made.interface = {OPR_ABI_VERSION,
                      pack.digest().data(),
                      pack.build().data(),
                      1,
                      &made.signature,
                      address("opr_call").toPtr<decltype(made.interface.call)>(),
                      address("opr_interrupt").toPtr<decltype(made.interface.interrupt)>()};
    made.pack.emplace(&made.interface);
}

WatchedOperator::~WatchedOperator() = default;

const opr_signature &WatchedOperator::signature() const { return compiled_->signature; }
const Constants &WatchedOperator::constants() const { return compiled_->constants; }
uint64_t WatchedOperator::step_budget() const {
    return std::min<uint64_t>(compiled_->own_budget, OPR_LARGEST_BASE_BUDGET);
}

Trace WatchedOperator::call(std::span<const Bytes> arguments, uint64_t budget, Watcher *watcher) const {
    View views[OPR_MAX_ARGUMENTS];
    std::copy(arguments.begin(), arguments.end(), views);
    compiled_->budget = budget;
    listening = watcher;
    return compiled_->pack->call(0, {views, arguments.size()});
}

} // namespace opr
