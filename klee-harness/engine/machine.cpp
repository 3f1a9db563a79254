#include "engine/machine.hpp"

#include <algorithm>

#include "engine/models.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

constexpr size_t kMostRegisters = 1 << 23;
constexpr unsigned kJumpsPerCheck = 256;

int64_t extended(uint64_t bits, unsigned width) {
    return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

bool compare(const Instruction &i, uint64_t a, uint64_t b) {
    if (i.op == Op::Eq) return a == b;
    return i.op == Op::Ult ? a < b : extended(a, i.from) < extended(b, i.from);
}

bool overflow(const Instruction &i, uint64_t a, uint64_t b) {
    Bits x = i.flag ? Bits(extended(a, i.from)) : a, y = i.flag ? Bits(extended(b, i.from)) : b;
    Bits exact = i.op == Op::Add ? x + y : i.op == Op::Sub ? x - y : x * y;
    return (exact + (i.flag ? sign_bit(i.from) : 0)) >> i.from != 0;
}

} // namespace

uint64_t Machine::known(Value value, const char *what) {
    if (value.known()) [[likely]]
        return value.bits;
    if (std::optional<uint32_t> from = unknowns_.origin_of(value.symbol - 1)) unknowns_.lose_precision(*from);
    throw Unmodelled{std::string(what) + " depends on the input, and the path does not say how"};
}

Value *Machine::enter(const Code &code, const Instruction *call) {
    size_t base =
        (frames_.empty() ? 0 : frames_.back().base + frames_.back().code->registers) + code.constants.size();
    // There is one spare register, because an operand that an instruction does not use reads register 0.
    size_t end = base + code.registers + 1;
    if (end + frames_.size() > kMostRegisters) throw too_large("calls nest too deeply");
    if (end > registers_.size()) registers_.resize(2 * end);
    frames_.push_back({&code, base, locals_.size(), call});
    std::ranges::copy(code.constants, &registers_[base - code.constants.size()]);
    return &registers_[base];
}

void Machine::release_locals(size_t keep) {
    for (; locals_.size() > keep; locals_.pop_back()) memory_.release(locals_.back());
}

// Ends one way through the open round, which is ruled out if it was not completed. Returns where to go on.
const Instruction *Machine::end_way(const Instruction *completed_at) {
    frames_.resize(round_place_.frames);
    release_locals(round_place_.locals);
    Value *registers = &registers_[frames_.back().base];
    if (completed_at) {
        round_place_.after_end = completed_at + 1;
        round_.complete_way(frames_.back().code->lists[completed_at->b], registers);
    } else {
        round_.rule_out_way(registers);
    }
    return round_.is_open() ? round_place_.after_begin : round_place_.after_end;
}

Value Machine::symbolic(const Instruction &i, const Value *r) {
    Terms &t = *terms_;
    Term made;
    if (i.opcode == Opcode::Select) {
        made = t.choose(r[i.a].term(t, 1), r[i.b].term(t, i.width), r[i.c].term(t, i.width));
    } else if (i.opcode == Opcode::Index) {
        made = t.apply(Op::Add, r[i.a].term(t, 64),
                       t.apply(Op::Mul, r[i.b].term(t, 64), t.constant(i.immediate, 64)));
    } else if (i.opcode == Opcode::Overflow) {
        made = overflows(t, i.op, i.flag, r[i.a].term(t, i.from), r[i.b].term(t, i.from));
    } else {
        made = t.make(i.op, i.width, r[i.a].term(t, i.from), r[i.b].term(t, i.from));
        if (i.opcode == Opcode::Compare && i.flag) made = t.negate(made);
        if (i.opcode == Opcode::Compare)
            if (std::optional<bool> holds = decisions_.settled(made)) return {*holds, 0};
    }
    return Value::of(t, made);
}

Value Machine::condition_of(const Instruction &decision, const Value *r) {
    Value a = r[decision.a], b = r[decision.b];
    if (decision.opcode == Opcode::Decide) return a;
    if (a.known() && b.known()) return {compare(decision, a.bits, b.bits) != decision.flag, 0};
    Term holds = terms_->apply(decision.op, a.term(*terms_, decision.from), b.term(*terms_, decision.from));
    return Value::of(*terms_, decision.flag ? terms_->negate(holds) : holds);
}

Value Machine::modelled(const Code &code, const Instruction &i, const Value *r) {
    std::vector<Term> arguments;
    for (Operand argument : code.lists[i.a])
        arguments.push_back(r[argument.at].term(*terms_, argument.width));
    memory_.spend(16);
    try {
        return Value::of(*terms_, terms_->resize(code.models[i.immediate](*terms_, arguments), i.width));
    } catch (Unmodelled &unmodelled) {
        memory_.silent_work.calls++;
        uint32_t from = origin(unmodelled.reason, static_cast<uint32_t>(r[i.c].bits));
        forget_errno(from);
        return Value::of(*terms_, unknowns_.make(i.width, from));
    }
}

uint8_t Machine::run(Terms &terms, uint64_t function, uint64_t argument) {
    terms_ = &terms;
    frames_.clear();
    locals_.clear();
    round_.close();
    errno_.reset();
    errno_origin_.reset();
    if (decisions_.at_cut()) return OPR_NO_FAULT;
    const Code *code = &bitcode_.code(function);
    Value *r = enter(*code, nullptr);
    r[0] = {argument, 0};
    unsigned jumps = 0;

    for (const Instruction *first = code->instructions.data(), *next = first;;) {
        const Instruction &i = *next++;
        auto both = [&](auto operation) {
            r[i.to] = r[i.a].symbol | r[i.b].symbol ? symbolic(i, r)
                                                    : Value{operation(r[i.a].bits, r[i.b].bits), 0};
        };
        auto masked = [&](auto operation) {
            both([&](uint64_t a, uint64_t b) { return operation(a, b) & i.immediate; });
        };
        auto jump = [&](Register target) {
            next = first + target;
            if (++jumps % kJumpsPerCheck == 0) memory_.spend(kJumpsPerCheck);
        };
        auto site = [&] { return static_cast<uint32_t>(r[i.c].bits); };
        auto take_next_way = [&](const Instruction *completed_at) {
            next = end_way(completed_at);
            code = frames_.back().code;
            first = code->instructions.data();
            r = &registers_[frames_.back().base];
        };

        switch (i.opcode) {
        case Opcode::Move: r[i.to] = r[i.a]; break;
        case Opcode::Wide:
            r[i.to] = Value::of(terms, terms.constant(Bits{r[i.a].bits} << 64 | r[i.b].bits, i.width));
            break;
        case Opcode::Add: masked(std::plus()); break;
        case Opcode::Sub: masked(std::minus()); break;
        case Opcode::Mul: masked(std::multiplies()); break;
        case Opcode::And: both(std::bit_and()); break;
        case Opcode::Or: both(std::bit_or()); break;
        case Opcode::Xor: both(std::bit_xor()); break;
        case Opcode::Compare:
            both([&](uint64_t a, uint64_t b) -> uint64_t { return compare(i, a, b) != i.flag; });
            break;
        case Opcode::Resize:
            masked([&](uint64_t a, uint64_t) -> uint64_t { return i.flag ? extended(a, i.from) : a; });
            break;
        case Opcode::Overflow:
            both([&](uint64_t a, uint64_t b) -> uint64_t { return overflow(i, a, b); });
            break;
        case Opcode::Index: both([&](uint64_t a, uint64_t b) { return a + b * i.immediate; }); break;
        case Opcode::Compute:
            if (i.width > 64)
                r[i.to] = symbolic(i, r);
            else
                both([&](uint64_t a, uint64_t b) -> uint64_t {
                    return calculate(i.op, i.width, i.from, a, b);
                });
            break;
        case Opcode::Select: r[i.to] = r[i.a].known() ? r[r[i.a].bits ? i.b : i.c] : symbolic(i, r); break;
        case Opcode::Model: r[i.to] = modelled(*code, i, r); break;
        case Opcode::Unknown: leave_unknown(code->gaps[i.immediate], r); break;
        case Opcode::Errno: r[i.to] = errno_address(); break;

        case Opcode::Load: r[i.to] = memory_.load(r[i.a], i.immediate, i.width / 8); break;
        case Opcode::Store:
            if (round_.is_open()) round_.note_write(r[i.a], i.immediate, i.width / 8);
            memory_.store(r[i.a], i.immediate, i.width / 8, r[i.b]);
            break;
        case Opcode::Copy:
        case Opcode::Fill: {
            uint64_t size = known(r[i.c], "a size");
            if (round_.is_open()) round_.note_write(r[i.a], 0, size);
            if (i.opcode == Opcode::Copy)
                memory_.copy(r[i.a], r[i.b], size);
            else
                memory_.fill(r[i.a], r[i.b], size);
            break;
        }
        case Opcode::Local:
            r[i.to] = {locals_.emplace_back(memory_.allocate(known(r[i.a], "a size"))), 0};
            break;
        case Opcode::SaveLocals: r[i.to] = {locals_.size(), 0}; break;
        case Opcode::RestoreLocals: release_locals(r[i.a].bits); break;

        case Opcode::Jump: jump(i.b); break;
        case Opcode::Branch: jump(known(r[i.a], "a branch") ? i.b : i.c); break;
        case Opcode::Call: {
            const std::vector<Operand> &arguments = code->lists[i.b];
            size_t caller = frames_.back().base;
            code = &bitcode_.code(known(r[i.a], "a function pointer"));
            if (arguments.size() < code->parameters) throw Unmodelled{"a call has too few arguments"};
            r = enter(*code, &i);
            for (uint32_t k = 0; k < code->parameters; k++) r[k] = registers_[caller + arguments[k].at];
            first = code->instructions.data();
            jump(0);
            break;
        }
        case Opcode::Return: {
            Frame done = frames_.back();
            frames_.pop_back();
            if (frames_.empty()) return OPR_NO_FAULT;
            release_locals(done.locals);
            const std::vector<Operand> &results = code->lists[i.b];
            if (results.size() < done.call->immediate) throw Unmodelled{"a call has too few results"};
            Value *caller = &registers_[frames_.back().base];
            for (uint64_t k = 0; k < done.call->immediate; k++) caller[done.call->to + k] = r[results[k].at];
            r = caller;
            code = frames_.back().code;
            first = code->instructions.data();
            next = done.call + 1;
            break;
        }
        case Opcode::Stop: throw Unmodelled{code->reasons[i.immediate]};

        case Opcode::Decide:
        case Opcode::DecideComparison: {
            if (round_.is_open()) {
                r[i.to] = {round_.choose(condition_of(i, r), site()), 0};
                break;
            }
            bool taken = decisions_.next(site());
            Value a = r[i.a], b = r[i.b];
            if (i.opcode == Opcode::Decide)
                a.known() ? decisions_.require(a.bits == taken) : decisions_.require(a.symbol - 1, taken);
            else if (a.known() && b.known())
                decisions_.require(compare(i, a.bits, b.bits) == (taken != i.flag));
            else
                decisions_.require(i.op, i.from, a, b, taken != i.flag);
            r[i.to] = {taken, 0};
            if (decisions_.at_cut()) return OPR_NO_FAULT;
            // Nearly every decision is followed by its branch, which so needs no turn of its own.
            if (next->opcode == Opcode::Branch && next->a == i.to) jump(taken ? next->b : next->c);
            break;
        }
        case Opcode::Pin:
            r[i.to] = {round_.is_open() ? known(r[i.a], "a size in a round of a loop")
                                        : decisions_.pin(site(), r[i.a]),
                       0};
            if (decisions_.at_cut()) return OPR_NO_FAULT;
            break;
        case Opcode::BeginRound: {
            bool was_completed = decisions_.next(site());
            if (decisions_.at_cut()) return OPR_NO_FAULT;
            if (!was_completed) break;
            round_.open(terms);
            round_place_ = {next, nullptr, frames_.size(), locals_.size()};
            break;
        }
        case Opcode::EndRound:
            if (round_.is_open())
                take_next_way(r[i.a].bits ? &i : nullptr);
            else
                decisions_.require(!r[i.a].bits);
            break;
        case Opcode::Fault:
            if (!round_.is_open()) return static_cast<uint8_t>(known(r[i.a], "the kind of a fault"));
            take_next_way(nullptr);
            break;
        case Opcode::Known: r[i.to] = {r[i.a].known() && r[i.a].bits, 0}; break;
        case Opcode::Example:
            r[i.to] = r[i.a].known() ? r[i.a] : Value{memory_.base_of(r[i.a].symbol - 1), 0};
            break;
        case Opcode::Allocate: r[i.to] = {memory_.allocate(known(r[i.a], "a size")), 0}; break;
        }
    }
}

} // namespace opr
