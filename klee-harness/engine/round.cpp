#include "engine/round.hpp"

#include <algorithm>

namespace opr {
namespace {

constexpr unsigned kMostWays = 512, kMostChoices = 256;
constexpr uint64_t kLargestWrite = 256, kLargestValue = 16;

[[noreturn]] void give_up(const char *why) { throw Unmodelled{std::string("a round of a loop ") + why}; }

} // namespace

void Round::open(Terms &terms) {
    terms_ = &terms;
    is_open_ = true;
    ways_ = 0;
    choices_.clear();
    passed_ = 0;
    overwritten_.clear();
}

bool Round::choose(Value condition, uint32_t site) {
    if (condition.known()) return condition.bits != 0;
    Term asked = condition.symbol - 1;
    if (const Node &node = (*terms_)[asked]; node.op == Op::Not) return !choose({0, node.a + 1}, site);
    // A macro such as MIN(MIN(a, b), c) asks the same twice.
    for (const Choice &earlier : std::span(choices_).first(passed_))
        if (earlier.condition == asked) return earlier.taken;
    if (passed_ == kMostChoices) give_up("makes too many choices");
    if (passed_ == choices_.size()) choices_.push_back({asked, site});
    // Each run makes its own unknowns, so a condition can be another term than the last time.
    choices_[passed_].condition = asked;
    return choices_[passed_++].taken;
}

void Round::note_write(Value pointer, uint64_t offset, uint64_t size) {
    if (!pointer.known()) give_up("writes to a place that depends on the input");
    if (size > kLargestWrite) give_up("writes too much at once");
    for (uint64_t done = 0; done < size; done += kLargestValue) {
        uint64_t address = pointer.bits + offset + done;
        auto piece = static_cast<unsigned>(std::min(kLargestValue, size - done));
        overwritten_.push_back({address, piece, memory_.load({address, 0}, 0, piece)});
    }
}

void Round::complete_way(std::span<const Operand> carried, Value *registers) {
    carried_ = carried;
    Effects effects;
    for (Operand each : carried) effects.carried.push_back(registers[each.at]);
    for (const Stored &place : overwritten_)
        if (memory_.is_alive(place.address))
            effects.stored.push_back(
                {place.address, place.size, memory_.load({place.address, 0}, 0, place.size)});
    end_way(std::move(effects), registers);
}

void Round::rule_out_way(Value *registers) { end_way(std::nullopt, registers); }

void Round::end_way(std::optional<Effects> effects, Value *registers) {
    // The locals of a function that the round called are gone by now.
    for (; !overwritten_.empty(); overwritten_.pop_back())
        if (const Stored &old = overwritten_.back(); memory_.is_alive(old.address))
            memory_.store({old.address, 0}, 0, old.size, old.value);
    memory_.spend(16);
    for (; !choices_.empty() && !choices_.back().taken; choices_.pop_back())
        effects = merge(choices_.back(), std::move(effects));
    if (!choices_.empty()) {
        if (++ways_ == kMostWays) give_up("has too many ways through it");
        choices_.back().taken = false;
        choices_.back().if_true = std::move(effects);
        passed_ = 0;
        return;
    }
    close();
    if (!effects) throw Contradiction{decisions_.site()};
    for (size_t i = 0; i < carried_.size(); i++) registers[carried_[i].at] = effects->carried[i];
    for (const Stored &each : effects->stored) memory_.store({each.address, 0}, 0, each.size, each.value);
    for (const Constraint &constraint : effects->constraints) decisions_.require(constraint);
}

std::optional<Round::Effects> Round::merge(Choice &choice, std::optional<Effects> if_false) {
    Term holds = choice.condition, fails = terms_->negate(holds);
    if (!choice.if_true || !if_false) {
        Constraint forced{choice.if_true ? holds : fails, choice.site};
        std::optional<Effects> only = choice.if_true ? std::move(choice.if_true) : std::move(if_false);
        if (only) only->constraints.insert(only->constraints.begin(), forced);
        return only;
    }
    const Effects &yes = *choice.if_true, &no = *if_false;
    Effects merged;
    for (size_t i = 0; i < carried_.size(); i++)
        merged.carried.push_back(either(holds, yes.carried[i], no.carried[i], carried_[i].width));
    for (const Effects *side : {&yes, &no}) {
        for (const Stored &place : side->stored) {
            auto is_same = [&](const Stored &other) {
                return other.address == place.address && other.size == place.size;
            };
            if (std::ranges::any_of(merged.stored, is_same)) continue;
            Value value = either(holds, value_after(yes, place), value_after(no, place), 8 * place.size);
            merged.stored.push_back({place.address, place.size, value});
        }
        const std::vector<Constraint> &others = (side == &yes ? no : yes).constraints;
        for (Constraint constraint : side->constraints) {
            bool is_shared = std::ranges::find(others, constraint.holds, &Constraint::holds) != others.end();
            if (is_shared && side == &no) continue;
            if (!is_shared)
                constraint.holds = terms_->apply(Op::Or, side == &yes ? fails : holds, constraint.holds);
            merged.constraints.push_back(constraint);
        }
    }
    return merged;
}

Value Round::either(Term condition, Value yes, Value no, unsigned width) {
    if (yes.bits == no.bits && yes.symbol == no.symbol) return yes;
    return Value::of(*terms_, terms_->choose(condition, yes.term(*terms_, width), no.term(*terms_, width)));
}

// Memory is as it was when the round began, so it has what these effects did not write.
Value Round::value_after(const Effects &effects, const Stored &place) {
    bool is_partly_written = false;
    for (const Stored &written : effects.stored) {
        if (written.address == place.address && written.size == place.size) return written.value;
        is_partly_written |=
            written.address < place.address + place.size && place.address < written.address + written.size;
    }
    if (is_partly_written) give_up("writes one place in two sizes");
    return memory_.load({place.address, 0}, 0, place.size);
}

} // namespace opr
