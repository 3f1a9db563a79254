#include "oblivious/flow.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

#include "oblivious/library.hpp"

using namespace llvm;

namespace opr::oblivious {
namespace {

bool may_end_without_fault(const BasicBlock &block) {
    auto calls = [&](Role role) {
        return any_of(block, [&](const Instruction &instruction) { return has_role(instruction, role); });
    };
    return calls(Role::Other) || (succ_empty(&block) && !calls(Role::Fault));
}

BasicBlock *arm_for(Instruction &jump, ConstantInt *number) {
    if (auto *choice = dyn_cast<SwitchInst>(&jump)) return choice->findCaseValue(number)->getCaseSuccessor();
    return jump.getSuccessor(number->isOne() ? 0 : 1);
}

} // namespace

Value *condition_of(Instruction &instruction) {
    if (auto *choice = dyn_cast<SwitchInst>(&instruction)) return choice->getCondition();
    auto *branch = dyn_cast<BranchInst>(&instruction);
    return branch && branch->isConditional() ? branch->getCondition() : nullptr;
}

Blocks::Blocks(Function &function) : dominators(function) {
    df_iterator_default_set<BasicBlock *> useful;
    for (BasicBlock &end : function)
        if (may_end_without_fault(end))
            for ([[maybe_unused]] BasicBlock *earlier : inverse_depth_first_ext(&end, useful)) continue;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
        if (!useful.contains(block)) continue;
        positions[block] = in_order.size();
        in_order.push_back(block);
    }
}

Flow::Flow(const Blocks &blocks) : blocks_(blocks) {
    if (blocks.in_order.empty()) return;
    memories_[0] = {};
    waiting_.insert(0);
    settle();
}

Flow::Flow(const Flow &whole, BasicBlock &fork, BasicBlock &arm)
    : blocks_(whole.blocks_), whole_(&whole), fork_(&fork) {
    Memory memory = whole.memories_.at(blocks_.positions.lookup(&fork));
    for (Instruction &instruction : fork) whole.execute(instruction, memory);
    Value *condition = condition_of(*fork.getTerminator());
    std::set<ConstantInt *> numbers = fact_of(condition).numbers;
    std::erase_if(numbers,
                  [&](ConstantInt *number) { return arm_for(*fork.getTerminator(), number) != &arm; });
    assume(condition, numbers);
    jump(fork, arm, memory);
    settle();
}

// Narrows the value to these numbers, and an operand too if the value depends on that one alone.
void Flow::assume(Value *value, const std::set<ConstantInt *> &numbers) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || numbers.empty()) return;
    Fact narrowed = fact_of(value);
    narrowed.numbers = numbers;
    facts_[value] = narrowed;
    if (!isa<BinaryOperator, CastInst, CmpInst>(instruction)) return;
    if (instruction->getNumOperands() == 2 && !isa<Constant>(instruction->getOperand(1))) return;
    std::vector<Fact> operands;
    for (Value *operand : instruction->operands()) operands.push_back(fact_of(operand));
    std::set<ConstantInt *> possible = operands[0].numbers;
    std::erase_if(possible, [&](ConstantInt *number) {
        operands[0].numbers = {number};
        ConstantInt *result = compute(*instruction, operands).only_number();
        return result && !numbers.contains(result);
    });
    assume(instruction->getOperand(0), possible);
}

// Whether it has been computed before the fork, in every call that gets there.
bool Flow::is_inherited(const Instruction &instruction) const {
    return whole_ && blocks_.dominators.dominates(instruction.getParent(), fork_);
}

Fact Flow::fact_of(Value *value) const {
    if (auto *constant = dyn_cast<Constant>(value)) return Fact::of(*constant);
    if (auto known = facts_.find(value); known != facts_.end()) return known->second;
    return whole_ ? whole_->fact_of(value) : Fact{};
}

void Flow::learn(Instruction &instruction, const Fact &fact) {
    if (!facts_.count(&instruction) && is_inherited(instruction))
        facts_[&instruction] = whole_->fact_of(&instruction);
    auto [known, is_new] = facts_.try_emplace(&instruction, fact);
    if (!is_new && !known->second.widen(fact)) return;
    for (Use &use : instruction.uses()) {
        auto *user = cast<Instruction>(use.getUser());
        // A phi is given its value by the jump to it.
        auto *merge = dyn_cast<PHINode>(user);
        auto position = blocks_.positions.find(merge ? merge->getIncomingBlock(use) : user->getParent());
        if (position == blocks_.positions.end() || !memories_.contains(position->second)) continue;
        bool runs_next =
            !isa<PHINode>(instruction) && blocks_.in_order[position->second] == instruction.getParent();
        if (!runs_next) waiting_.insert(position->second);
    }
}

std::vector<BasicBlock *> Flow::arms_of(BasicBlock &block) const {
    Instruction &end = *block.getTerminator();
    std::set<ConstantInt *> numbers;
    if (Value *condition = condition_of(end)) numbers = fact_of(condition).numbers;
    std::vector<BasicBlock *> arms;
    for (BasicBlock *arm : successors(&block)) {
        bool is_possible = numbers.empty() ||
                           any_of(numbers, [&](ConstantInt *number) { return arm_for(end, number) == arm; });
        if (is_possible && blocks_.positions.count(arm) && !is_contained(arms, arm)) arms.push_back(arm);
    }
    return arms;
}

void Flow::jump(BasicBlock &from, BasicBlock &to, const Memory &memory) {
    size_t position = blocks_.positions.lookup(&to);
    auto [known, is_new] = memories_.try_emplace(position, memory);
    if (is_new || known->second.widen(memory)) waiting_.insert(position);
    for (PHINode &merge : to.phis()) learn(merge, fact_of(merge.getIncomingValueForBlock(&from)));
}

void Flow::settle() {
    while (!waiting_.empty()) {
        size_t position = waiting_.extract(waiting_.begin()).value();
        BasicBlock &block = *blocks_.in_order[position];
        Memory memory = memories_.at(position);
        for (Instruction &instruction : block) {
            Fact result = execute(instruction, memory);
            if (!isa<PHINode>(instruction) && !instruction.use_empty()) learn(instruction, result);
        }
        for (BasicBlock *arm : arms_of(block)) jump(block, *arm, memory);
    }
}

void Flow::visit(function_ref<void(Instruction &, const Memory &)> visitor) const {
    for (auto [position, memory] : memories_)
        for (Instruction &instruction : *blocks_.in_order[position]) {
            visitor(instruction, memory);
            execute(instruction, memory);
        }
}

} // namespace opr::oblivious
