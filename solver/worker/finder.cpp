#include "worker/finder.hpp"

#include <algorithm>
#include <set>

#include "search/shapes.hpp"
#include "verifier/large_sizes.hpp"

namespace opr {
namespace {

// A search's own limit is counted in decisions, with a charge for each run and for each cell that it spells.
constexpr uint64_t kCostOfRun = 64, kCostOfCell = 4;
constexpr uint64_t kBlindWork = 40'000'000, kFewestRuns = 24;
// Draws in each style. The sampler searches within a draw; in a blind search, a draw is a single guess.
constexpr uint64_t kSampledDraws = 3, kMostGuesses = 256;
// Guessing whole inputs takes a few milliseconds, but tries the first shapes of even the longest text.
constexpr uint64_t kGuessingWork = 2'000'000, kFewestShapes = 4;
// With more terms than this, one draw of the sampler that fails takes longer than a guess at every shape.
constexpr size_t kManyTerms = 4096;

// The prices of a native run in the budget. That of a variable includes what is done with a witness.
constexpr uint64_t kWorkOfRun = 150, kWorkOfDecision = 4, kWorkOfVariable = 12;
// The prices of what a run does without decisions (see SilentWork). Guesses include huge floats, which take
// several times as long to print as everyday ones.
constexpr uint64_t kBytesInUnitOfWork = 8, kWorkOfCall = 30, kWorkOfConversion = 1000;
// A custom rule's formula is parsed for each value.
constexpr uint64_t kWorkOfFormulaByte = 30;
// A run that hangs inside the C library is ended by the clock, after seconds.
constexpr uint64_t kWorkOfStalledRun = 2'000'000'000;

uint64_t work_of(const Trace &run) {
    bool has_stalled = run.outcome.fault == OPR_HANG && run.outcome.site == OPR_NO_SITE;
    return has_stalled ? kWorkOfStalledRun : kWorkOfDecision * (run.path.decisions + run.path.pins.size());
}

// Of a run in both packs.
template <typename Run>
uint64_t large_sizes_of(const Run &run, const std::optional<Run> &reference, uint64_t input_bytes) {
    return large_sizes(run.path, input_bytes) + (reference ? large_sizes(reference->path, input_bytes) : 0);
}

// Only the footprint's path has been followed. A run that ends sooner pays for its share of that path.
uint64_t silent_work_of(const Observation &seen, const Path &followed, const SilentWork &silent,
                        uint64_t input_bytes) {
    auto share = [&](uint64_t amount) {
        return amount * (std::min(seen.trace.path.decisions, followed.decisions) + 1) /
               (followed.decisions + 1);
    };
    uint64_t bytes = std::max(share(silent.bytes), large_sizes_of(seen.trace, seen.reference, input_bytes));
    return bytes / kBytesInUnitOfWork +
           share(kWorkOfCall * silent.calls + kWorkOfConversion * silent.conversions);
}

uint64_t shared_prefix(View a, View b) {
    return static_cast<uint64_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin());
}

// How long a run stayed on the wanted path: the decisions, and the bytes of pins, that both begin with.
uint64_t closeness(const Path &seen, const Path &wanted) {
    uint64_t same = 8 * shared_prefix(seen.bits, wanted.bits),
             most = std::min(seen.decisions, wanted.decisions);
    while (same < most && seen.bit(same) == wanted.bit(same)) same++;
    return std::min(same, most) + shared_prefix(seen.pins, wanted.pins);
}

// Whether every value in the cells' sets lies in the domain.
bool is_only_sets(const Domain &domain) {
    return !domain.luhn && domain.formula.empty() && domain.members.empty() && domain.excluded.empty();
}

} // namespace

Finder::Finder(Job &for_job, std::vector<const Domain *> domains, const PathConstraints &constraints)
    : job(for_job), path(constraints),
      problem(job.state.terms, job.footprint.types, std::move(domains), path.constraints, job.state.budget) {
    if (problem.conflict()) return;
    sampler_.emplace(problem, job.random);
    for (size_t argument = 0; argument < problem.domains.size(); argument++)
        if (!problem.domains[argument]->members.empty())
            for (uint32_t cell : problem.cells_of(argument)) listed_.push_back(cell);
}

std::optional<std::vector<uint32_t>> Finder::conflict() const {
    if (path.contradiction) return std::vector{*path.contradiction};
    if (problem.conflict()) return problem.conflict();
    if (sampler_->conflict()) return std::vector{*sampler_->conflict()};
    return std::nullopt;
}

uint64_t Finder::cost_of_run() const {
    const Footprint &footprint = job.footprint;
    uint64_t bytes = large_sizes_of(footprint.behaviour, footprint.reference, problem.variables.size());
    return kCostOfRun + bytes / (kBytesInUnitOfWork * kWorkOfDecision) + kCostOfCell * problem.cells.size() +
           footprint.behaviour.path.decisions +
           (footprint.reference ? footprint.reference->path.decisions : 0);
}

uint64_t Finder::runs_allowed(uint64_t work) const {
    return path.postponed ? kFewestRuns : std::max(kFewestRuns, work / cost_of_run());
}

bool Finder::is_only_unknown(uint32_t at) const {
    return std::ranges::all_of(
        problem.cells, [&](const Cell &cell) { return &cell == &problem.cells[at] || cell.size() == 1; });
}

bool Finder::confirm(const Assignment &assignment) {
    problem.budget.spend(kWorkOfRun + kWorkOfVariable * problem.variables.size());
    problem.spell(assignment, latest_);
    closeness_ = 0;
    for (size_t i = 0; i < problem.domains.size(); i++) {
        const Domain &domain = *problem.domains[i];
        if (is_only_sets(domain)) continue;
        problem.budget.spend(kWorkOfFormulaByte * domain.formula.size());
        if (!lies_in(job.footprint.types[i], domain, latest_.values[i])) return false;
    }
    Observation seen = job.state.verifier.run(job.footprint.op, latest_);
    problem.budget.spend(work_of(seen.trace) + (seen.reference ? work_of(*seen.reference) : 0));
    problem.budget.spend(
        silent_work_of(seen, job.footprint.behaviour.path, path.silent, problem.variables.size()));
    if (seen.fits(job.footprint)) return true;
    closeness_ = closeness(seen.trace.path, job.footprint.behaviour.path);
    if (seen.reference) closeness_ += closeness(seen.reference->path, job.footprint.reference->path);
    return false;
}

bool Finder::repair(Style style, Assignment &assignment, std::vector<uint32_t> frozen) {
    for (size_t argument = 0; argument < problem.domains.size() && !listed_.empty(); argument++) {
        const std::vector<Bytes> &members = problem.domains[argument]->members;
        if (!members.empty() && problem.variables.count(argument) > 0 &&
            assignment[problem.cell_of(argument, 0)] == Sampler::kUnset)
            problem.assign(argument, members[job.random.below(members.size())], assignment);
    }
    frozen.insert(frozen.end(), listed_.begin(), listed_.end());
    std::sort(frozen.begin(), frozen.end());
    if (!sampler_->repair(style, assignment, frozen)) {
        failed_repairs_++;
        return false;
    }
    failed_repairs_ = 0;
    if (equal_arguments_ && frozen.empty()) mirror(assignment);
    return confirm(assignment);
}

// Makes the two equal arguments equal again, as far as their sets allow.
void Finder::mirror(Assignment &assignment) const {
    auto [first, second] = *equal_arguments_;
    for (size_t i = 0; i < std::min(problem.variables.count(first), problem.variables.count(second)); i++) {
        uint32_t from = problem.cell_of(first, i), to = problem.cell_of(second, i);
        if (problem.cells[to].has(assignment[from]))
            assignment[to] = assignment[from];
        else if (problem.cells[from].has(assignment[to]))
            assignment[from] = assignment[to];
    }
}

// A blind search makes many more draws than one with exact constraints, since its draws are mere guesses. But
// where the constraints that it has are too hard for the sampler, each is slow, and SMT should get its turn.
bool Finder::is_sampler_stuck() const {
    return blind() && !problem.left_over.empty() && failed_repairs_ >= kSampledDraws;
}

bool Finder::draw(Style style, Assignment &assignment) {
    assignment.assign(problem.cells.size(), Sampler::kUnset);
    return repair(style, assignment);
}

// Changes one cell at a time, and keeps what stays on the paths at least as long.
bool Finder::climb(Assignment &best) {
    Assignment trial;
    uint64_t best_closeness = 0;
    for (uint64_t run = 0, runs = problem.budget.stretched(runs_allowed(kBlindWork));
         run < runs && !best.empty() && !is_sampler_stuck(); run++) {
        Style style = job.random.one_in(4)   ? Style::Plain
                      : job.random.one_in(2) ? Style::Readable
                                             : Style::Wild;
        auto cell = static_cast<uint32_t>(job.random.below(best.size()));
        trial = best;
        if (run == 0 || job.random.one_in(4)) {
            trial = unset();
        } else {
            uint32_t other = static_cast<uint32_t>(job.random.below(best.size()));
            bool copies = job.random.one_in(4) && problem.cells[other].type == problem.cells[cell].type;
            trial[cell] = copies ? best[other] : any_value(cell, style, best);
        }
        if (repair(style, trial)) {
            best = trial;
            return true;
        }
        if (closeness_ >= best_closeness && std::count(trial.begin(), trial.end(), Sampler::kUnset) == 0) {
            best = trial;
            best_closeness = closeness_;
        }
    }
    return false;
}

bool Finder::draw_in_each_style(Assignment &assignment, Style &style) {
    uint64_t draws = kSampledDraws;
    // A list's member is a guess too. Each of the three styles may take a quarter of the runs.
    if (blind() || !listed_.empty()) draws = std::min<uint64_t>(runs_allowed(kBlindWork) / 4, kMostGuesses);
    if (path.postponed) draws = std::clamp<uint64_t>(kGuessingWork / cost_of_run(), 1, draws);
    for (Style each : {Style::Plain, Style::Readable, Style::Wild})
        for (uint64_t drawn = 0; drawn < draws; drawn++) {
            if (drawn >= kSampledDraws && is_sampler_stuck()) break;
            if (!draw(each, assignment)) continue;
            style = each;
            return true;
        }
    return false;
}

// Equal arguments are common, and no guess comes upon them.
bool Finder::draw_equal_arguments(Assignment &assignment) {
    for (size_t first = 0; first < problem.domains.size(); first++)
        for (size_t second = first + 1; second < problem.domains.size(); second++) {
            if (job.footprint.types[first] != job.footprint.types[second]) continue;
            equal_arguments_ = {first, second};
            if (draw(Style::Plain, assignment)) return true;
        }
    equal_arguments_.reset();
    return false;
}

bool Finder::search(Assignment &assignment, Style &style) {
    uint64_t many_guesses = std::max(kFewestShapes, kGuessingWork / cost_of_run()),
             few_guesses = std::min<uint64_t>(many_guesses, shape_count());
    style = Style::Readable;
    bool is_slow_to_sample = !problem.left_over.empty() && problem.terms.size() > kManyTerms;
    if (is_slow_to_sample && guesses.find(few_guesses, assignment)) return true;
    if (draw_in_each_style(assignment, style)) return true;
    if (blind() && draw_equal_arguments(assignment)) {
        style = Style::Plain;
        return true;
    }
    if (!path.postponed && guesses.find_lone_number(assignment)) return true;
    if (guesses.find(path.postponed ? few_guesses : many_guesses, assignment)) return true;
    style = Style::Wild;
    return blind() && !path.postponed && climb(assignment);
}

// The solver knows nothing of the conditions that are missing, so the cells that it had no reason to choose
// are drawn again.
bool Finder::guess_beside(Assignment &assignment, std::span<const Term> extra) {
    std::set<Term> asked_about;
    for (Term term : reachable(problem.terms, extra)) asked_about.insert(term);
    std::vector<uint32_t> free;
    for (uint32_t at = 0; at < problem.cells.size(); at++) {
        const Cell &cell = problem.cells[at];
        if (!cell.entangled && !asked_about.contains(problem.variables.term(problem.terms, cell.variable)))
            free.push_back(at);
    }
    for (uint64_t guess = 0; guess < kMostGuesses && !free.empty(); guess++) {
        for (uint32_t at : free)
            assignment[at] = any_value(at, guess % 2 == 0 ? Style::Plain : Style::Wild, assignment);
        if (confirm(assignment)) return true;
    }
    return false;
}

SmtResult Finder::query(std::span<const Term> extra, bool want_core, uint32_t work_percent) {
    // Every input that takes the path meets even incomplete constraints, so a proof that none does still
    // holds.
    if (blind() && problem.left_over.empty()) return GaveUp{};
    SmtResult answer = ask_smt(job.state.smt, problem, extra, want_core, work_percent);
    auto *solved = std::get_if<Solved>(&answer);
    if (!solved) return answer;
    for (uint32_t cell = 0; cell < problem.cells.size(); cell++)
        if (solved->assignment[cell] == Sampler::kUnset)
            solved->assignment[cell] = any_value(cell, Style::Plain, solved->assignment);
    if (confirm(solved->assignment)) return answer;
    if (blind() && guess_beside(solved->assignment, extra)) return answer;
    refuted_ = true;
    return GaveUp{};
}

std::vector<uint32_t> Finder::sites_of(size_t argument) const {
    std::vector<uint32_t> own = problem.cells_of(argument);
    for (auto cell = own.rbegin(); cell != own.rend(); ++cell)
        if (problem.cells[*cell].site != OPR_NO_SITE) return {problem.cells[*cell].site};
    if (problem.left_over.empty()) return {};
    return {problem.left_over.back().site};
}

Verdict Finder::undecided(std::optional<uint8_t> argument, const std::string &what) const {
    if (blind())
        return Verdict::withheld(path.missing->is_too_large ? Reason::Unsolved : Reason::NoModel, argument,
                                 path.missing->reason + "; by guessing the rest, " + what,
                                 {path.missing->site});
    if (refuted_)
        return Verdict::withheld(Reason::NotVerified, argument,
                                 "the solver's answer took another path when it was run");
    return Verdict::withheld(Reason::Unsolved, argument, "within the solver's limits, " + what);
}

} // namespace opr
