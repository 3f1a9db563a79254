#include "oblivious/proof.hpp"

#include "oblivious/flow.hpp"
#include "oblivious/library.hpp"

using namespace llvm;

namespace opr::oblivious {
namespace {

// A status, and with OP_OK a plaintext result. A part that is missing can be anything; a status, any error.
struct Outcome {
    std::optional<int64_t> status, result;
    const CallBase *ending;
};

std::vector<std::optional<int64_t>> numbers_in(const Fact &fact) {
    if (fact.numbers.empty()) return {std::nullopt};
    std::vector<std::optional<int64_t>> numbers;
    for (const ConstantInt *number : fact.numbers) numbers.emplace_back(number->getSExtValue());
    return numbers;
}

std::vector<Outcome> outcomes_of(const Flow &flow) {
    std::vector<Outcome> outcomes;
    flow.visit([&](Instruction &instruction, const Memory &) {
        auto *call = dyn_cast<CallBase>(&instruction);
        Role role = call ? role_of(*call) : Role::Nothing;
        if (role != Role::Outcome && role != Role::Raise) return;
        for (std::optional<int64_t> status : numbers_in(flow.fact_of(call->getArgOperand(0)))) {
            if (status != 0) outcomes.push_back({status, 0, call});
            if (role == Role::Raise || status.value_or(0) != 0) continue;
            for (std::optional<int64_t> result : numbers_in(flow.fact_of(call->getArgOperand(1))))
                outcomes.push_back({0, result, call});
        }
    });
    return outcomes;
}

// How much is left of a secret that chose between these two outcomes, once the outcome is known.
Secrecy secrecy_between(const Outcome &one, const Outcome &other) {
    if (one.status == 0 && other.status == 0)
        return one.result && other.result && one.result != other.result ? Secrecy::Public : Secrecy::Secret;
    if (one.status == 0 || other.status == 0) return Secrecy::Public;
    if (!one.status || !other.status) {
        bool is_one_raise = one.ending == other.ending && role_of(*one.ending) == Role::Raise;
        return is_one_raise ? Secrecy::Secret : Secrecy::Doubtful;
    }
    return one.status == other.status ? Secrecy::Secret : Secrecy::Public;
}

// Whether it neither chooses a way nor a place, whatever its operands are.
bool is_always_harmless(const Instruction &instruction) {
    if (isa<UnreachableInst>(instruction))
        return instruction.getPrevNode() && (ends_the_call(*instruction.getPrevNode()) ||
                                             has_role(*instruction.getPrevNode(), Role::Other));
    // An address counts where it is used.
    return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, FreezeInst, GetElementPtrInst, PHINode,
               SelectInst, ExtractValueInst, InsertValueInst, ShuffleVectorInst, BranchInst, ReturnInst>(
        instruction);
}

class Prover {
public:
    Prover(Function &function, const Flattener &flattener)
        : flattener_(flattener), blocks_(function), flow_(blocks_), at_(&function.front().front()) {}

    std::vector<Finding> run() {
        flow_.visit([&](Instruction &instruction, const Memory &memory) {
            at_ = &instruction;
            check(instruction, memory);
        });
        if (findings_.empty() && outcomes_of(flow_).empty()) give_up("every call ends with a fault");
        return findings_;
    }

private:
    void check(Instruction &instruction, const Memory &memory) {
        if (Value *pointer = getLoadStorePointerOperand(&instruction))
            check_address(pointer);
        else if (auto *call = dyn_cast<CallBase>(&instruction))
            check_call(*call, memory);
        else if (Value *condition = condition_of(instruction))
            check_branch(*instruction.getParent(), secrecy_of(condition));
        else if (auto *array = dyn_cast<AllocaInst>(&instruction))
            require_public(secrecy_of(array->getArraySize()), "the size of this array");
        else if (isa<SelectInst>(instruction) && instruction.getType()->isPtrOrPtrVectorTy())
            require_public(secrecy_of(instruction.getOperand(0)), "this choice of an address");
        else if (isa<ExtractElementInst, InsertElementInst>(instruction))
            require_public(secrecy_of(instruction.getOperand(instruction.getNumOperands() - 1)),
                           "this subscript");
        else if (instruction.getOpcode() == Instruction::FRem && secrecy_of(&instruction) != Secrecy::Public)
            give_up("a secret reaches fmod, whose code is not known");
        else if (!is_always_harmless(instruction))
            give_up(std::string("the instruction ") + instruction.getOpcodeName() + " cannot be followed");
    }

    void check_address(Value *pointer) {
        Fact fact = flow_.fact_of(pointer);
        require_public(fact.secrecy, "this address");
        if (fact.targets.empty() || fact.targets.contains(kElsewhere))
            give_up("it is not known what this pointer points to");
    }

    void check_branch(BasicBlock &fork, Secrecy of_condition) {
        std::vector<BasicBlock *> arms = flow_.arms_of(fork);
        if (of_condition == Secrecy::Public || arms.size() < 2) return;
        Secrecy left = Secrecy::Public;
        std::vector<Outcome> of_earlier_arms;
        for (BasicBlock *arm : arms) {
            std::vector<Outcome> outcomes = outcomes_of(Flow(flow_, fork, *arm));
            for (const Outcome &one : outcomes)
                for (const Outcome &other : of_earlier_arms)
                    left = std::max(left, secrecy_between(one, other));
            append_range(of_earlier_arms, outcomes);
        }
        require_public(std::min(left, of_condition), "this branch");
    }

    void check_call(CallBase &call, const Memory &memory) {
        const Function *callee = call.getCalledFunction();
        if (!callee) return give_up("it is not known which function this calls");
        std::string name = name_of(*callee);
        Fact arguments;
        for (Value *argument : call.args()) arguments.widen(flow_.fact_of(argument).blurred());
        switch (Role role = role_of(call)) {
        case Role::Allocate: return require_public(arguments.secrecy, "the size of this block");
        case Role::Free: return require_public(arguments.secrecy, "this address");
        case Role::Copy:
        case Role::Fill:
            check_address(call.getArgOperand(0));
            if (role == Role::Copy) check_address(call.getArgOperand(1));
            return require_public(secrecy_of(call.getArgOperand(2)), "the size that " + name + " is given");
        case Role::Search:
            for (Value *argument : call.args())
                if (argument->getType()->isPointerTy()) check_address(argument);
            return require_public(memory.read(arguments, std::nullopt).secrecy,
                                  "the byte at which " + name + " stops");
        case Role::Mathematics:
            if (arguments.secrecy != Secrecy::Public)
                give_up("a secret reaches " + name + ", whose code is not known");
            return;
        case Role::Other:
            return give_up(callee->isDeclaration() ? "it is not known what " + name + " does"
                                                   : name + " " + flattener_.obstacle(*callee));
        case Role::Nothing:
        case Role::Arithmetic:
        case Role::Fault:
        case Role::Raise:
        case Role::SecretBytes:
        case Role::PublicNumber:
        case Role::Outcome: return;
        }
    }

    Secrecy secrecy_of(Value *value) const { return flow_.fact_of(value).secrecy; }

    void require_public(Secrecy secrecy, const std::string &what) {
        if (secrecy == Secrecy::Secret) findings_.push_back({at_, true, what + " depends on a secret"});
        if (secrecy == Secrecy::Doubtful) give_up(what + " may or may not depend on a secret");
    }

    void give_up(const std::string &why) { findings_.push_back({at_, false, why}); }

    const Flattener &flattener_;
    Blocks blocks_;
    Flow flow_;
    const Instruction *at_;
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> prove(Function &flattened, const Flattener &flattener) {
    return Prover(flattened, flattener).run();
}

} // namespace opr::oblivious
