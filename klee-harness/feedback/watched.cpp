#include "feedback/watched.hpp"

#include <llvm/IR/InstIterator.h>

#include "feedback/compiled.hpp"
#include "instrumenter/bookkeeping.hpp"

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

} // namespace

WatchedOperator::WatchedOperator(const Pack &pack, uint32_t op, const std::string &runtime) {
    auto watch = [this](llvm::Module &module) {
        // Only the operator's sources have debug information. The models of the C library have none.
        std::vector<llvm::Function *> own;
        for (llvm::Function &function : module)
            if (!function.isDeclaration() && function.getSubprogram()) own.push_back(&function);
        constants_ = constants_in(own);
        watch_comparisons(own);
    };
    compiled_ =
        std::make_unique<CompiledOperator>(pack, op, runtime, Additions{watch, clear_less, on_branch, true});
}

WatchedOperator::~WatchedOperator() = default;

const opr_signature &WatchedOperator::signature() const { return compiled_->signature(); }
const Constants &WatchedOperator::constants() const { return constants_; }
uint64_t WatchedOperator::step_budget() const { return compiled_->step_budget(); }

Trace WatchedOperator::call(std::span<const Bytes> arguments, uint64_t budget, Watcher *watcher) const {
    View views[OPR_MAX_ARGUMENTS];
    std::copy(arguments.begin(), arguments.end(), views);
    listening = watcher;
    return compiled_->call({views, arguments.size()}, budget);
}

} // namespace opr
