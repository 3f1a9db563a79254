#include "worker/guesses.hpp"

#include <algorithm>

#include "search/shapes.hpp"
#include "worker/finder.hpp"

namespace opr {
namespace {

// This many runs cover a century of dates on a path of 200 decisions.
constexpr uint64_t kSweepWork = 10'000'000;
// The years 1950 to 2049, and the numbers that fit 16 bits.
constexpr Wide kPlausibleDays = 18'262, kPlausibleNumber = 32'767;
// Steps of this size visit every member of a smaller set once, because it is a prime.
constexpr uint64_t kStride = 1'000'003;
// The price of making one cell's value.
constexpr uint64_t kWorkOfCell = 10, kWorkOfNumber = 100;

// The values that are few and likely enough to be tried one by one.
Ranks plausible_ranks(Type type) {
    if (is_float(type) || is_timestamp(type)) return {};
    Wide reach = is_date(type) ? kPlausibleDays : kPlausibleNumber;
    return {-reach, reach};
}

} // namespace

void Guesses::guess_argument(size_t argument, bool is_wild, Assignment &assignment) {
    const Problem &problem = finder_.problem;
    Random &random = finder_.job.random;
    const std::vector<Bytes> &members = problem.domains[argument]->members;
    size_t count = problem.variables.count(argument);
    bool is_text = is_bytes(problem.variables.types[argument]);
    problem.budget.spend(kWorkOfNumber + kWorkOfCell * count);
    if (!members.empty())
        problem.assign(argument, members[random.below(members.size())], assignment);
    else if (std::optional<Bytes> text =
                 is_text ? text_of_shape(shapes_[argument], count, random) : std::nullopt)
        problem.assign(argument, *text, assignment);
    for (size_t at = 0; at < count; at++) {
        uint32_t cell = problem.cell_of(argument, at);
        if (assignment[cell] == Sampler::kUnset || !problem.cells[cell].has(assignment[cell]))
            assignment[cell] =
                finder_.any_value(cell, is_wild && !is_text ? Style::Wild : Style::Plain, assignment);
    }
}

bool Guesses::guess_all(bool is_wild, Assignment &assignment) {
    assignment.assign(finder_.problem.cells.size(), Sampler::kUnset);
    for (size_t argument = 0; argument < finder_.problem.domains.size(); argument++)
        guess_argument(argument, is_wild, assignment);
    return finder_.confirm(assignment);
}

bool Guesses::find(uint64_t runs, Assignment &assignment) {
    Random &random = finder_.job.random;
    for (uint64_t run = 0; run < runs; run++) {
        bool in_order = run < shape_count();
        shapes_.fill(in_order ? run : random.below(shape_count()));
        if (!in_order && random.one_in(2))
            for (size_t &shape : shapes_) shape = random.below(shape_count());
        have_found_ = guess_all(!in_order && random.one_in(2), assignment);
        if (have_found_) return true;
    }
    return false;
}

bool Guesses::find_lone_number(Assignment &assignment) {
    const std::vector<Cell> &cells = finder_.problem.cells;
    auto open = std::ranges::find_if(cells, [](const Cell &cell) { return cell.size() > 1; });
    auto at = static_cast<uint32_t>(open - cells.begin());
    if (open == cells.end() || open->is_byte() || !finder_.is_only_unknown(at)) return false;
    Assignment base;
    for (const Cell &cell : cells) base.push_back(cell.nth(0));
    return Swept::Enough == sweep(at, open->ranks, base, [&](const Assignment &found) {
               assignment = found;
               return true;
           });
}

bool Guesses::find_similar(Assignment &assignment) { return guess_all(false, assignment); }

bool Guesses::substitute(Assignment &assignment, std::optional<uint8_t> only) {
    std::array<uint8_t, 256> instead = lookalikes(finder_.job.random);
    for (size_t at = 0; at < assignment.size(); at++) {
        const Cell &cell = finder_.problem.cells[at];
        auto byte = static_cast<uint8_t>(assignment[at]);
        if (cell.is_byte() && byte == only.value_or(byte) && cell.has(instead[byte]))
            assignment[at] = instead[byte];
    }
    return finder_.confirm(assignment);
}

Guesses::Swept Guesses::sweep(uint32_t at, const Ranks &wanted, Assignment base,
                              const std::function<bool(const Assignment &)> &is_enough) {
    const Problem &problem = finder_.problem;
    const Cell &cell = problem.cells[at];
    Random &random = finder_.job.random;
    uint64_t runs = std::min(finder_.runs_allowed(kSweepWork), kStride - 1);
    bool is_alone = finder_.is_only_unknown(at), is_exhaustive = is_alone && wanted.size() <= runs;
    if (wanted.empty()) return Swept::Exhausted;
    if (!is_exhaustive && std::ranges::count(barren_, at) > 0) return Swept::GaveUp;

    bool found_any = false;
    auto ends_with = [&](Wide value, Assignment &assignment) {
        // Picking a value walks through the runs of the set.
        problem.budget.spend(kWorkOfNumber + wanted.runs().size());
        assignment[at] = value;
        if (!finder_.confirm(assignment)) return false;
        found_any = true;
        return is_enough(assignment);
    };

    Ranks likely = wanted.size() <= runs ? wanted : wanted & plausible_ranks(cell.type);
    auto size = static_cast<uint64_t>(likely.size());
    for (uint64_t run = 0, start = random.below(size); run < std::min(size, runs); run++)
        if (ends_with(likely.nth((start + run * kStride) % size), base)) return Swept::Enough;
    if (is_exhaustive) return Swept::Exhausted;

    NumberGuesser guesser(cell.type, cell.scale, wanted, random);
    Number own{cell.type, cell.scale, base[at]};
    Assignment fresh = base;
    for (uint64_t run = 0; run < runs / 2; run++) {
        // The path may need other partners for a new value, so every second guess draws those anew.
        bool redraws = run % 2 == 1;
        for (uint32_t other = 0; redraws && other < fresh.size(); other++)
            if (other != at && !problem.cells[other].is_byte())
                fresh[other] = finder_.any_value(other, random.one_in(2) ? Style::Plain : Style::Wild, base);
        // With no partner to change, the ordinary values have had their turn above.
        Wide value = random.one_in(2)              ? guesser.wild({&own, 1})
                     : is_alone && !likely.empty() ? wanted.any(random)
                                                   : guesser.ordinary();
        if (ends_with(value, redraws ? fresh : base)) return Swept::Enough;
    }
    if (!found_any) barren_.push_back(at);
    return Swept::GaveUp;
}

} // namespace opr
