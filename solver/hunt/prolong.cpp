#include "hunt/prolong.hpp"

#include <algorithm>
#include <cmath>

#include "hunt/mutator.hpp"
#include "runtime/budget.h"

namespace opr {
namespace {

// About ten seconds of plainly compiled code.
constexpr double kWantedSteps = 0x1p35;
constexpr size_t kLongestText = 1 << 16;
constexpr unsigned kMostRepeats = 40;

enum class Growth { Stretch, Extend, RepeatLast, Half, Tenfold };

// One way of growing, for one argument or for all that it fits.
struct Move {
    Growth growth;
    std::optional<size_t> argument;
    double rate = 1;
};

Bytes grown_text(Growth growth, const Bytes &text) {
    if (text.empty() || text.size() > kLongestText * 2 / 3) return text;
    if (growth == Growth::Stretch) return stretched(text);
    if (growth == Growth::Extend) return extended(text);
    bool repeats = growth == Growth::RepeatLast && static_cast<uint8_t>(text.back()) < 0x80;
    return repeats ? text + Bytes((text.size() + 1) / 2, text.back()) : text;
}

Bytes grown_number(Growth growth, const Space &space, const Bytes &value) {
    if (growth != Growth::Half && growth != Growth::Tenfold) return value;
    uint8_t scale = scale_of(space.type, value);
    Wide rank = rank_of(space.type, value), grown = 0;
    if (is_float(space.type))
        grown = float_rank(space.type, float_value(space.type, rank) * (growth == Growth::Half ? 1.5 : 10));
    else if (growth == Growth::Half ? __builtin_add_overflow(rank, rank / 2, &grown)
                                    : __builtin_mul_overflow(rank, 10, &grown))
        return value;
    const Ranks &allowed = space.ranks(scale);
    return from_rank(space.type, std::clamp(grown, allowed.lowest(), allowed.highest()), scale);
}

// An argument that would leave its space stays as it is.
Input grown(const Spaces &spaces, const Move &move, Input input, unsigned times) {
    for (; times > 0; times--)
        for (size_t at = 0; at < input.size(); at++) {
            if (spaces[at].only() || move.argument.value_or(at) != at) continue;
            Bytes value = is_bytes(spaces[at].type) ? grown_text(move.growth, input[at])
                                                    : grown_number(move.growth, spaces[at], input[at]);
            if (spaces[at].contains(value)) input[at] = std::move(value);
        }
    return input;
}

class Stopwatch {
public:
    explicit Stopwatch(Examiner &examiner)
        : limit(std::min<uint64_t>(examiner.op.step_budget() * kTimesBudget, OPR_LARGEST_BASE_BUDGET)),
          examiner_(examiner) {}

    // At least `limit` if the run was cut off there.
    double steps(const Input &input) {
        Trace trace = examiner_.run(input, nullptr, limit);
        return static_cast<double>(std::max<uint64_t>(trace.path.decisions, trace.path.pins.size()));
    }

    const uint64_t limit;

private:
    Examiner &examiner_;
};

// The best first. Moves that make the run no longer are left out.
std::vector<Move> rated_moves(Stopwatch &stopwatch, const Spaces &spaces, const Input &hang, double steps) {
    std::vector<Move> moves;
    std::set<Input> tried{hang};
    for (size_t argument = hang.size() + 1; argument-- > 0;)
        for (Growth growth :
             {Growth::Stretch, Growth::Extend, Growth::RepeatLast, Growth::Half, Growth::Tenfold}) {
            Move move{growth, argument < hang.size() ? std::optional(argument) : std::nullopt};
            Input longer = grown(spaces, move, hang, 1);
            if (!tried.insert(longer).second) continue;
            move.rate = stopwatch.steps(longer) / steps;
            if (move.rate <= 1) continue;
            auto is_better = [](const Move &a, const Move &b) { return a.rate > b.rate; };
            moves.insert(std::ranges::upper_bound(moves, move, is_better), move);
            if (move.rate * steps >= static_cast<double>(stopwatch.limit)) return moves;
        }
    return moves;
}

} // namespace

Prolonged prolong(Examiner &examiner, const Spaces &spaces, const Input &hang) {
    Stopwatch stopwatch(examiner);
    auto limit = static_cast<double>(stopwatch.limit);
    Input longest = hang;
    double steps = stopwatch.steps(hang), most_steps = steps;
    // The simplest input that hangs at all and is already this far past the budget is taken to loop for ever.
    if (steps >= limit) return {hang, true};
    for (const Move &move : rated_moves(stopwatch, spaces, hang, steps)) {
        double needed = std::ceil(std::log(kWantedSteps / steps) / std::log(move.rate));
        auto times = static_cast<unsigned>(std::clamp<double>(needed, 1, kMostRepeats));
        // An operator may refuse an input that is too large, so fewer repeats are tried after that.
        for (; times > 0; times /= 2) {
            Input longer = grown(spaces, move, hang, times);
            double taken = stopwatch.steps(longer);
            if (taken <= most_steps || !examiner.symptom.fits(examiner.run(longer).outcome)) continue;
            if (taken >= limit) return {longer, true};
            longest = longer;
            most_steps = taken;
            break;
        }
    }
    return {longest, false};
}

} // namespace opr
