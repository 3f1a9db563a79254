// Counts an argument's candidates: exactly where the sets or an enumeration tell all, as a bound where cells
// only have to differ from one another, and otherwise by trying random values.
#include "worker/measure.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/readable.hpp"

namespace opr {
namespace {

// A figure for the report needs few samples. One that is held against `max_bits` needs many.
constexpr uint64_t kSamples = 16, kSamplesForLimit = 2048, kSamplingWork = 20'000'000;
// A sample may be run with several partners, so it is charged for this many runs.
constexpr uint64_t kRunsPerSample = 8;
// The risk of understating what is revealed is one in a million, shared among up to 26 ranges.
constexpr double kMinusLogOfRisk = 17.1;
// After a range without a hit, the next reaches this fraction of its size to either side of the witness.
constexpr Bits kShrinkBy = 64;
// Beside a count of this many bits, a list of excluded values is too small to matter.
constexpr double kVastBits = 60;
// A smaller difference between two logarithms is rounding.
constexpr double kNegligibleBits = 1e-9;

// The base-2 logarithm of a number of candidates.
struct CandidateBits {
    double bits;
    double at_least; // Lower than `bits` only for an estimate.
    Precision precision;
};

// A product of sizes, kept as a logarithm. One logarithm serves many small factors.
class Product {
public:
    void times(Bits factor) {
        // Converting 128 bits is slow, and a byte's set needs far fewer.
        recent_ *= factor < 512 ? static_cast<unsigned>(factor) : static_cast<double>(factor);
        if (recent_ > kNearOverflow) bits_ += std::log2(std::exchange(recent_, 1));
    }
    double bits() const { return bits_ + std::log2(recent_); }

private:
    static constexpr double kNearOverflow = 1e200;
    double bits_ = 0, recent_ = 1;
};

// Entangled cells keep a witness's values. Each other cell then has its set, less one value for each cell
// that it must differ from, whatever those others are.
double bound_from_sets(const Problem &problem, std::span<const uint32_t> cells) {
    Product count;
    for (uint32_t at : cells) {
        const Cell &cell = problem.cells[at];
        if (!cell.entangled && cell.size() > cell.neighbours) count.times(cell.size() - cell.neighbours);
    }
    return count.bits();
}

// Tries an argument's value with the values of the others that most often let it take the path.
class Partners {
public:
    // `own` are the argument's cells, in order.
    Partners(Finder &finder, size_t argument, std::span<const uint32_t> own) : finder_(finder) {
        const Problem &problem = finder.problem;
        for (uint32_t at = 0; at < problem.cells.size(); at++) {
            const Cell &cell = problem.cells[at];
            if (std::ranges::binary_search(own, at) || (!cell.entangled && !finder.blind())) continue;
            size_t byte =
                cell.variable - problem.variables.first(problem.variables.argument_of(cell.variable));
            others_.push_back(
                {at, byte < problem.variables.count(argument) ? problem.cell_of(argument, byte) : at,
                 cell.nth(0), cell.nth(cell.size() - 1 - (is_float(cell.type) && cell.size() > 1))});
        }
    }

    // Whether some values of the other arguments go with this one's: its own, or one of the usual partners.
    bool has_some(const Assignment &assignment) {
        if (finder_.confirm(assignment)) return true;
        if (others_.empty()) return false;
        for (Kind kind : {Kind::Highest, Kind::Lowest, Kind::Same, Kind::Zero, Kind::One}) {
            trial_ = assignment;
            bool differs = false;
            for (const Other &other : others_) {
                Wide value = value_of(kind, other, assignment);
                if (value == trial_[other.cell] || !finder_.problem.cells[other.cell].has(value)) continue;
                trial_[other.cell] = value;
                differs = true;
            }
            if (differs && finder_.confirm(trial_)) return true;
        }
        return false;
    }

private:
    enum class Kind { Highest, Lowest, Same, Zero, One };
    // A cell of another argument that may matter.
    struct Other {
        uint32_t cell;
        uint32_t counterpart; // The argument's cell at the same position; if there is none, this one.
        Wide lowest, highest;
    };

    Wide value_of(Kind kind, const Other &other, const Assignment &assignment) const {
        if (kind == Kind::Highest) return other.highest;
        if (kind == Kind::Lowest) return other.lowest;
        if (kind == Kind::Same) return assignment[other.counterpart];
        const Cell &cell = finder_.problem.cells[other.cell];
        if (cell.is_byte()) return assignment[other.cell];
        int number = kind == Kind::One;
        return is_float(cell.type) ? float_rank(cell.type, number) : number;
    }

    Finder &finder_;
    std::vector<Other> others_;
    Assignment trial_;
};

// A number's candidates are often a small part of its type. Until some sample is one, the range that is
// sampled shrinks around a witness, which can only lower the count.
CandidateBits count_by_sampling(ReleaseCheck &check, size_t argument, std::span<const uint32_t> cells,
                                double all_bits, double bound) {
    Finder &finder = check.finder;
    const std::vector<Cell> &all = finder.problem.cells;
    Random &random = finder.job.random;
    bool limited = finder.job.footprint.arguments[argument].limits.max_bits.has_value();
    uint64_t samples =
        std::min(limited ? kSamplesForLimit : kSamples, finder.runs_allowed(kSamplingWork) / kRunsPerSample);
    Assignment assignment = check.first().assignment;
    Partners partners(finder, argument, cells);
    Ranks window = cells.size() == 1 ? all[cells[0]].ranks : Ranks();
    for (double bits = all_bits; bits > bound; bits = std::log2(static_cast<double>(window.size()))) {
        double hits = 0;
        for (uint64_t sample = 0; sample < samples; sample++) {
            for (uint32_t at : cells)
                assignment[at] = all[at].is_byte() ? any_of(all[at].bytes, random) : window.any(random);
            hits += partners.has_some(assignment);
        }
        // Chernoff's bound, solved for the mean.
        double fewest =
            hits + kMinusLogOfRisk / 2 - std::sqrt(kMinusLogOfRisk * (2 * hits + kMinusLogOfRisk / 4));
        auto scaled = [&](double count) {
            return count > 0 ? bits + std::log2(count / static_cast<double>(samples)) : 0;
        };
        if (scaled(hits) > bound) return {scaled(hits), std::max(bound, scaled(fewest)), Precision::Estimate};
        if (window.empty()) break;
        Wide middle = check.first().assignment[cells[0]],
             reach = static_cast<Wide>(window.size() / kShrinkBy);
        window = window & Ranks(middle - reach, middle + reach);
    }
    return {bound, bound, Precision::Bound};
}

CandidateBits count_candidates(ReleaseCheck &check, size_t argument) {
    auto counted = [](double count, bool exact) {
        return CandidateBits{std::log2(count), std::log2(count), exact ? Precision::Exact : Precision::Bound};
    };
    const Problem &problem = check.finder.problem;
    const Domain &known = *problem.domains[argument];
    double witnessed = static_cast<double>(std::max<size_t>(1, check.evidence(argument).distinct().size()));
    if (std::optional<size_t> count = check.exact_count(argument))
        return counted(static_cast<double>(*count), true);
    if (!known.members.empty()) {
        auto [count, complete] = check.count_members(argument);
        return counted(std::max(witnessed, static_cast<double>(count)), complete);
    }
    std::vector<uint32_t> cells = problem.cells_of(argument);
    Product all;
    bool entangled = check.finder.blind(), alone = known.excluded.empty();
    for (uint32_t at : cells) {
        all.times(problem.cells[at].size());
        entangled |= problem.cells[at].entangled && problem.cells[at].size() > 1;
        alone &= problem.cells[at].neighbours == 0;
    }
    double all_bits = all.bits();
    // A cell that is shared with a listed argument has fewer values than its set.
    for (size_t other = 0; other < problem.domains.size(); other++) {
        if (other == argument ||
            (problem.domains[other]->members.empty() && problem.domains[other]->excluded.empty()))
            continue;
        if (!problem.left_over.empty() || problem.cells.size() < problem.variables.size())
            return count_by_sampling(check, argument, cells, all_bits, std::log2(witnessed));
    }
    if (alone && !entangled) return {all_bits, all_bits, Precision::Exact};
    double bound = check.finder.blind() ? 0 : bound_from_sets(problem, cells);
    if (!known.excluded.empty() && bound < kVastBits)
        bound = std::log2(
            std::max(1.0, std::round(std::exp2(bound)) - static_cast<double>(known.excluded.size())));
    bound = std::max(bound, std::log2(witnessed));
    return entangled ? count_by_sampling(check, argument, cells, all_bits, bound)
                     : CandidateBits{bound, bound, Precision::Bound};
}

// A declared list takes the place of all values of the length.
void count_among_listed(const ListedCount &count, Measure &measure) {
    auto bits = [](size_t values) { return std::log2(static_cast<double>(values)); };
    measure.figure.rule_bits = static_cast<float>(bits(count.of_size) - bits(count.known));
    measure.figure.path_bits = static_cast<float>(bits(count.known) - bits(count.candidates));
    measure.figure.candidate_bits = static_cast<float>(bits(count.candidates));
    measure.figure.precision = count.is_exact ? Precision::Exact : Precision::Bound;
    measure.most_bits = bits(count.of_size) - bits(count.candidates);
}

} // namespace

Measure measure_argument(ReleaseCheck &check, size_t argument) {
    const Footprint &footprint = check.finder.job.footprint;
    const Guidance &guidance = footprint.arguments[argument];
    Measure measure;
    Figure &figure = measure.figure;
    if (guidance.is_public) {
        measure.most_bits = guidance.open_bits;
        figure.rule_bits = static_cast<float>(guidance.open_bits);
        return measure;
    }
    CandidateBits count = count_candidates(check, argument);
    double known_bits = guidance.known.bits(footprint.types[argument]);
    figure.rule_bits = static_cast<float>(std::max(0.0, guidance.open_bits - known_bits));
    figure.path_bits =
        known_bits - count.bits < kNegligibleBits ? 0 : static_cast<float>(known_bits - count.bits);
    figure.candidate_bits = static_cast<float>(count.bits);
    figure.precision = count.precision;
    figure.relation = check.relation(argument);
    measure.most_bits = guidance.open_bits - count.at_least;
    if (const std::optional<ListedCount> &listed = check.listed(argument))
        count_among_listed(*listed, measure);

    const Problem &problem = check.finder.problem;
    const Evidence &evidence = check.evidence(argument);
    for (size_t at = 0; at < std::min(guidance.known.bytes.size(), kPicturedBytes); at++) {
        const Cell &cell = problem.cells[problem.cell_of(argument, at)];
        figure.pinned[at] =
            evidence.is_pinned(at, cell.entangled || check.finder.blind() ? evidence.seen(at) : cell.bytes);
    }
    return measure;
}

} // namespace opr
