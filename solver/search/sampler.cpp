#include "search/sampler.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace opr {
namespace {

constexpr uint32_t kNowhere = UINT32_MAX;
constexpr size_t kMostConstants = 32;

// A constraint over this many cells is taken for a comparison of long texts, whose last byte seldom decides
// it. The search mostly retreats from such a byte at once, and only now and then tries all of its values.
constexpr uint8_t kManyOperands = 12;
constexpr uint64_t kThoroughEvery = 8;

// Limits are counts, never times, so that a stand-in does not depend on the machine's load.
struct Effort {
    unsigned guesses_at_number;
    unsigned plain_guesses; // How many of those, at first, are everyday numbers.
    unsigned retreats;
};
constexpr Effort effort_for(Style style) {
    if (style == Style::Plain) return {.guesses_at_number = 6, .plain_guesses = 6, .retreats = 24};
    if (style == Style::Readable) return {.guesses_at_number = 16, .plain_guesses = 2, .retreats = 48};
    return {.guesses_at_number = 32, .plain_guesses = 0, .retreats = 96};
}
constexpr uint64_t kRetreatsPerConstraint = 4;
constexpr uint64_t kBaseWork = 200'000, kWorkPerStep = 300;
// The prices in a budget of trying a value, and of evaluating one term with it.
constexpr uint64_t kWorkOfValue = 20, kWorkOfStep = 6;

} // namespace

Sampler::Sampler(const Problem &problem, Random &random)
    : problem_(problem), terms_(problem.terms), random_(random) {
    plan_places();
    plan_steps();
    for (uint32_t place = 0; place < fixed_ && !conflict_; place++) {
        if (holds(place, fixed_values_[place])) continue;
        conflict_ =
            std::find_if(problem.left_over.begin(), problem.left_over.end(), [&](const Constraint &each) {
                return each.holds == failed_;
            })->site;
    }
}

void Sampler::plan_places() {
    const std::vector<Cell> &cells = problem_.cells;
    std::vector<uint32_t> open;
    open.reserve(cells.size());
    order_.reserve(cells.size());
    for (uint32_t at = 0; at < cells.size(); at++) (cells[at].size() == 1 ? order_ : open).push_back(at);
    fixed_ = static_cast<uint32_t>(order_.size());
    order_.insert(order_.end(), open.begin(), open.end());

    place_of_.resize(cells.size());
    fixed_values_.resize(fixed_);
    plainest_.resize(cells.size());
    for (uint32_t place = 0; place < order_.size(); place++) {
        const Cell &cell = cells[order_[place]];
        place_of_[order_[place]] = place;
        if (!cell.is_byte()) numbers_.push_back(order_[place]);
        if (place < fixed_)
            fixed_values_[place] = cell.nth(0);
        else if (!cell.readable.empty())
            plainest_[place].emplace(plainest(cell.readable));
    }
}

// Groups the terms by the last place that each depends on, with a counting sort that keeps operands first.
void Sampler::plan_steps() {
    first_step_.assign(order_.size() + 2, 0);
    if (problem_.left_over.empty()) return;
    std::vector<Term> roots;
    std::vector<bool> required(terms_.size());
    for (const Constraint &constraint : problem_.left_over) {
        roots.push_back(constraint.holds);
        required[constraint.holds] = true;
    }
    std::vector<Term> reached = reachable(terms_, roots);
    std::vector<uint32_t> latest(terms_.size());
    earliest_.assign(terms_.size(), kNowhere);
    values_.resize(terms_.size());
    breadth_.resize(terms_.size());
    for (Term term : reached) {
        const Node &node = terms_[term];
        if (node.op == Op::Const) {
            values_[term] = node.value;
            continue;
        }
        if (node.op == Op::Var) {
            latest[term] = place_of_[problem_.cell_of(static_cast<uint32_t>(node.value))];
            if (latest[term] >= fixed_) {
                earliest_[term] = latest[term];
                breadth_[term] = 1;
            }
        }
        const Term operands[] = {node.a, node.b, node.c};
        for (unsigned i = 0, count = operand_count(node.op); i < count; i++) {
            latest[term] = std::max(latest[term], latest[operands[i]]);
            earliest_[term] = std::min(earliest_[term], earliest_[operands[i]]);
            breadth_[term] = std::min<uint8_t>(kManyOperands, breadth_[term] + breadth_[operands[i]]);
        }
        first_step_[latest[term] + 2]++;
    }
    std::partial_sum(first_step_.begin(), first_step_.end(), first_step_.begin());
    steps_.resize(first_step_.back());
    for (Term term : reached)
        if (!terms_.is_constant(term))
            steps_[first_step_[latest[term] + 1]++] = {term, required[term], terms_[term].op == Op::Var};
    if (!numbers_.empty()) gather_constants(reached);
}

void Sampler::gather_constants(std::span<const Term> reached) {
    for (Term term : reached) {
        const Node &node = terms_[term];
        if (operand_count(node.op) != 2 || near_.size() == kMostConstants) continue;
        for (Term operand : {node.a, node.b}) {
            const Node &constant = terms_[operand];
            if (constant.op != Op::Const || constant.width < 8) continue;
            Type type = node.op < Op::FAdd ? OPR_INT8 : constant.width == 32 ? OPR_FLOAT4 : OPR_FLOAT8;
            near_.push_back({type, 0,
                             is_float(type) ? rank_from_bits(type, constant.value)
                                            : as_signed(constant.value, constant.width)});
            break;
        }
    }
    constants_ = near_.size();
}

bool Sampler::holds(uint32_t place, Wide value) {
    uint32_t first = first_step_[place], end = first_step_[place + 1];
    problem_.budget.spend(kWorkOfValue + kWorkOfStep * (end - first));
    if (first == end) return true;
    const Cell &cell = problem_.cells[order_[place]];
    Bits bits = cell.is_byte() ? static_cast<Bits>(value) : bits_of(cell.type, value);
    work_ += end - first;
    Bits *values = values_.data();
    for (const Step &step : std::span(steps_).subspan(first, end - first)) {
        Bits result = values[step.term] = step.is_variable ? bits : terms_.evaluate(step.term, values);
        if (step.required && !result) {
            failed_ = step.term;
            return false;
        }
    }
    return true;
}

Wide Sampler::any_value(uint32_t at, Style style, const Assignment &others) {
    const Cell &cell = problem_.cells[at];
    if (cell.is_byte())
        return any_of(style == Style::Plain      ? plainest(cell.readable)
                      : style == Style::Readable ? cell.readable
                                                 : cell.bytes,
                      random_);
    NumberGuesser guesser(cell.type, cell.scale, cell.ranks, random_);
    if (style == Style::Plain) return guesser.ordinary();
    near_.resize(constants_);
    for (uint32_t other : numbers_)
        if (others[other] != kUnset)
            near_.push_back({problem_.cells[other].type, problem_.cells[other].scale, others[other]});
    return guesser.wild(near_);
}

bool Sampler::is_hopeless(uint32_t place) const {
    bool hasty = (retreated_ + 1) % kThoroughEvery != 0;
    return breadth_[failed_] == kManyOperands && earliest_[failed_] < place && hasty;
}

uint32_t Sampler::pass_free_bytes(uint32_t first, Style style, Assignment &assignment,
                                  std::span<const uint32_t> frozen) {
    // The copy can stay in a register.
    Random random = random_;
    bool may_draw = style != Style::Wild && frozen.empty();
    uint32_t place = first;
    for (size_t end = order_.size(); place < end && is_free(place) && plainest_[place]; place++) {
        Wide &value = assignment[order_[place]];
        if (value == kUnset && may_draw)
            value = plainest_[place]->next(random);
        else if (value == kUnset || !problem_.cells[order_[place]].bytes.has(static_cast<uint8_t>(value)))
            break;
    }
    random_ = random;
    problem_.budget.spend(kWorkOfValue * (place - first));
    return place;
}

// Goes through every byte that the style has, plainest first, in a random order.
bool Sampler::settle_byte(uint32_t place, Style style, Wide &value, Wide except) {
    // The first try mostly holds, so it is made before any set is worked out.
    std::optional<uint8_t> first_try;
    if (except == kUnset && style != Style::Wild && plainest_[place]) {
        first_try = plainest_[place]->next(random_);
        if (holds(place, *first_try)) {
            value = *first_try;
            return true;
        }
        if (is_hopeless(place)) return false;
    }
    const Cell &cell = problem_.cells[order_[place]];
    ByteSet untried = style == Style::Wild ? cell.bytes : cell.readable;
    if (except != kUnset) untried.remove(static_cast<uint8_t>(except));
    // Another letter seldom helps where a letter did not, as when the byte must be below a digit.
    ByteSet other_kind;
    if (except != kUnset && random_.one_in(2))
        other_kind = untried & (style == Style::Plain ? ByteSet::range('0', '9') | ByteSet::range('A', 'Z')
                                                      : ~plainest(untried));
    while (!untried.empty()) {
        ByteSet batch = style == Style::Wild ? untried : plainest(untried);
        if (!other_kind.empty()) batch = std::exchange(other_kind, {});
        untried = untried & ~batch;
        if (first_try) batch.remove(*first_try);
        while (!batch.empty()) {
            uint8_t byte = any_of(batch, random_);
            if (holds(place, byte)) {
                value = byte;
                return true;
            }
            if (is_hopeless(place)) return false;
            batch.remove(byte);
        }
    }
    return false;
}

bool Sampler::settle(uint32_t place, Style style, Assignment &assignment, Wide except) {
    uint32_t at = order_[place];
    return problem_.cells[at].is_byte() ? settle_byte(place, style, assignment[at], except)
                                        : settle_number(place, style, assignment);
}

bool Sampler::settle_number(uint32_t place, Style style, Assignment &assignment) {
    uint32_t at = order_[place];
    const Cell &cell = problem_.cells[at];
    auto take = [&](Wide value) {
        if (!holds(place, value)) return false;
        assignment[at] = value;
        return true;
    };
    const Effort effort = effort_for(style);
    for (unsigned guess = 0; guess < effort.guesses_at_number; guess++)
        if (take(any_value(at, guess < effort.plain_guesses ? Style::Plain : Style::Wild, assignment)))
            return true;
    // A guess seldom hits an earlier number exactly, so each of those is tried last.
    NumberGuesser guesser(cell.type, cell.scale, cell.ranks, random_);
    return std::any_of(numbers_.begin(), numbers_.end(), [&](uint32_t other) {
        if (place_of_[other] >= place) return false;
        Wide same =
            guesser.convert({problem_.cells[other].type, problem_.cells[other].scale, assignment[other]});
        return cell.has(same) && take(same);
    });
}

// Picks where to retreat to: the failed constraint's first cell, a random one of its cells, or the first
// entangled cell of that one's argument, which is what decides a comparison of texts.
std::optional<uint32_t> Sampler::earlier_place(uint32_t place) {
    if (earliest_.empty() || earliest_[failed_] >= place) return std::nullopt;
    Term term = failed_;
    if (random_.one_in(3)) return earliest_[term];
    while (terms_[term].op != Op::Var) {
        const Node &node = terms_[term];
        Term operands[] = {node.a, node.b, node.c};
        Term *end = std::remove_if(operands, operands + operand_count(node.op),
                                   [&](Term each) { return earliest_[each] >= place; });
        term = operands[random_.below(static_cast<uint64_t>(end - operands))];
    }
    uint32_t found = earliest_[term];
    if (random_.one_in(3)) return found;
    const Variables &variables = problem_.variables;
    size_t argument = variables.argument_of(static_cast<uint32_t>(terms_[term].value));
    for (uint32_t variable = variables.first(argument); variable < terms_[term].value; variable++)
        if (uint32_t cell = problem_.cell_of(variable);
            place_of_[cell] >= earliest_[failed_] && problem_.cells[cell].entangled)
            return std::min(found, place_of_[cell]);
    return found;
}

bool Sampler::repair(Style style, Assignment &assignment, std::span<const uint32_t> frozen) {
    auto outside = [&](uint32_t cell) { return !problem_.cells[cell].has(assignment[cell]); };
    if (conflict_ || std::any_of(frozen.begin(), frozen.end(), outside)) return false;
    for (uint32_t place = 0; place < fixed_; place++) assignment[order_[place]] = fixed_values_[place];
    uint64_t retreats = effort_for(style).retreats + kRetreatsPerConstraint * problem_.left_over.size();
    uint64_t most_work = kBaseWork + kWorkPerStep * steps_.size();
    work_ = retreated_ = 0;
    bool change = false; // Whether the search has just retreated to this place, to give it another value.
    for (uint32_t place = fixed_; place < order_.size();) {
        if (!change && is_free(place)) place = pass_free_bytes(place, style, assignment, frozen);
        if (place == order_.size()) break;
        uint32_t at = order_[place];
        Wide current = assignment[at];
        bool is_frozen = std::binary_search(frozen.begin(), frozen.end(), at);
        bool kept = (!change || is_frozen) && current != kUnset && problem_.cells[at].has(current) &&
                    holds(place, current);
        // A cell that was to change but cannot goes back to its value, for the search to try elsewhere.
        bool settled = kept || (!is_frozen && settle(place, style, assignment, change ? current : kUnset)) ||
                       (change && holds(place, current));
        change = !settled;
        if (settled) {
            place++;
            continue;
        }
        std::optional<uint32_t> earlier = earlier_place(place);
        if (retreated_++ == retreats || work_ > most_work || (!earlier && is_frozen)) return false;
        if (earlier)
            place = *earlier;
        else if (problem_.cells[at].is_byte())
            return false;
        else
            change = false;
    }
    return true;
}

} // namespace opr
