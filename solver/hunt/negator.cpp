#include "hunt/negator.hpp"

#include "search/sampler.hpp"
#include "worker/job.hpp"

namespace opr {
namespace {

// Longer inputs and paths give formulas that take more work than they are worth.
constexpr size_t kMostBytes = 512, kMostTerms = 50'000, kMostGoals = 48;
constexpr uint64_t kMostDecisions = 20'000;
// A goal that is impossible on one path may be possible on another, so each gets several tries.
constexpr unsigned kTriesOfGoal = 12, kQueriesOfGoal = 4;
constexpr uint32_t kWorkPercent = 10;
// One goal may cost this share of a footprint's usual budget.
constexpr double kEffortOfGoal = 0.5;
// Code that defeats SMT once, such as a hash, tends to do so every time.
constexpr unsigned kMostGivingUp = 4;
// In the examiner's units, for each term and for each try of the sampler.
constexpr uint64_t kWorkOfTerm = 30, kWorkOfSampling = 20'000;

std::vector<const Domain *> pointers_to(const std::vector<Domain> &domains) {
    std::vector<const Domain *> pointers;
    for (const Domain &domain : domains) pointers.push_back(&domain);
    return pointers;
}

} // namespace

Negator::Negator(Examiner &examiner, const Spaces &spaces, const Engines &engines, Random &random)
    : examiner_(examiner), spaces_(spaces), engines_(engines), random_(random) {
    for (const Space &space : spaces) types_.push_back(space.type);
}

void Negator::add_equalities(std::span<const Term> roots, size_t kept, std::vector<Goal> &goals) {
    for (Term term : reachable(terms_, roots)) {
        const Node &node = terms_[term];
        // Mutation soon meets an equality of one byte.
        bool is_rare = (node.op == Op::Eq && terms_.width(node.a) > 8) || node.op == Op::FEq;
        auto is_same = [&](const Goal &goal) {
            return goal.holds == term || goal.holds == terms_.negate(term);
        };
        if (is_rare && goals.size() < 2 * kMostGoals && std::ranges::none_of(goals, is_same))
            goals.push_back({kept, term, true});
    }
}

std::vector<Input> Negator::neighbours(const Input &input, const std::function<bool(uint32_t)> &is_explored) {
    if (bytes_in(input) > kMostBytes) return {};
    Trace trace = examiner_.run(input, nullptr, kMostDecisions);
    if (trace.outcome.fault == OPR_HANG) return {};

    terms_.clear();
    domains_.clear();
    for (size_t at = 0; at < input.size(); at++) domains_.push_back(spaces_[at].around(input[at]));
    Variables variables(types_, pointers_to(domains_));
    std::vector<Symbolic> arguments;
    for (size_t at = 0; at < input.size(); at++)
        arguments.push_back(
            symbolic_argument(terms_, variables, at, domains_[at], spaces_[at].only().has_value()));
    if (!engine_) engine_ = open_engine(engines_.pack, engines_.klee);
    Following following = engine_->follow(terms_, engines_.op, arguments, trace.path, trace.outcome, true);
    examiner_.charge(kWorkOfTerm * (terms_.size() + trace.path.decisions));
    if (terms_.size() > kMostTerms || std::holds_alternative<Contradiction>(following)) return {};
    const auto *followed = std::get_if<Followed>(&following);
    const std::vector<Constraint> &path =
        followed ? followed->constraints : std::get<NotModelled>(following).kept;

    std::vector<Goal> goals;
    for (size_t at = 0; at < path.size(); at++) {
        if (examiner_.sites.dead_ends.contains(path[at].site)) continue;
        // A fault that is only noticed has no decision but the status's, whose site is the operator's number.
        bool decides_symptom = examiner_.symptom.is_noticed_fault() && path[at].site == engines_.op;
        goals.push_back({at, terms_.negate(path[at].holds), decides_symptom || !is_explored(path[at].site)});
        if (goals.size() < kMostGoals) add_equalities({&path[at].holds, 1}, at, goals);
    }
    if (followed && examiner_.symptom.needs_oracle()) add_equalities(followed->result, path.size(), goals);

    std::vector<Input> found;
    size_t tries = 0;
    for (bool deserving : {true, false})
        for (const Goal &goal : goals) {
            if (goal.deserves_smt != deserving || tries == kMostGoals) continue;
            if (tried_[terms_.shape(goal.holds)]++ >= kTriesOfGoal) continue;
            tries++;
            try {
                if (std::optional<Input> reached = reach(goal, path, input))
                    found.push_back(std::move(*reached));
            } catch (const OutOfWork &) {
                gave_up_++;
            }
        }
    return found;
}

std::optional<Assignment> Negator::ask_solvers(const Problem &problem, Term goal) {
    if (queries_ == 0 || gave_up_ >= kMostGivingUp) return std::nullopt;
    unsigned &asked = asked_[terms_.shape(goal)];
    if (asked >= kQueriesOfGoal) return std::nullopt;
    asked++;
    queries_--;
    SmtResult result = ask_smt(engines_.smt, problem, {}, false, kWorkPercent);
    if (auto *solved = std::get_if<Solved>(&result)) return std::move(solved->assignment);
    if (std::holds_alternative<GaveUp>(result)) {
        gave_up_++;
        asked = kQueriesOfGoal;
    }
    return std::nullopt;
}

std::optional<Input> Negator::reach(const Goal &goal, std::span<const Constraint> path, const Input &from) {
    std::vector<Constraint> wanted(path.begin(), path.begin() + static_cast<ptrdiff_t>(goal.kept));
    wanted.push_back({goal.holds, OPR_NO_SITE});
    examiner_.charge(kWorkOfTerm * terms_.size());
    Budget budget(kEffortOfGoal);
    Problem problem(terms_, types_, pointers_to(domains_), wanted, budget);
    if (problem.conflict()) return std::nullopt;
    Sampler sampler(problem, random_);
    if (sampler.conflict()) return std::nullopt;

    Assignment present(problem.cells.size(), Sampler::kUnset);
    for (size_t at = 0; at < from.size(); at++) problem.assign(at, from[at], present);
    StandIn spelled;
    for (Style style : {Style::Readable, Style::Wild}) {
        Assignment assignment = present;
        if (sampler.repair(style, assignment)) {
            problem.spell(assignment, spelled);
            return std::move(spelled.values);
        }
        examiner_.charge(kWorkOfSampling + kWorkOfTerm * kWorkOfTerm * terms_.size());
    }
    std::optional<Assignment> solved = goal.deserves_smt ? ask_solvers(problem, goal.holds) : std::nullopt;
    if (!solved) return std::nullopt;
    for (size_t cell = 0; cell < present.size(); cell++)
        if ((*solved)[cell] == Sampler::kUnset) (*solved)[cell] = present[cell];
    problem.spell(*solved, spelled);
    return std::move(spelled.values);
}

} // namespace opr
