#include "worker/job.hpp"

#include <algorithm>
#include <cmath>

#include "common/digest.hpp"
#include "worker/measure.hpp"
#include "worker/stand_in.hpp"

namespace opr {
namespace {

// Beyond these, following the path costs far more than trying a few guesses first.
constexpr size_t kManyVariables = 4096;
constexpr uint64_t kManyDecisions = 16384;
// These bound the memory that remembered paths take.
constexpr size_t kMostRecent = 128, kMostRememberedTerms = 2048;
// The prices of following a path. A term's is high for the memory that it keeps.
constexpr uint64_t kWorkOfTerm = 400, kWorkOfDecision = 40, kWorkOfEngineStep = 30;
// Keeps rounding from failing a figure that is exactly `max_bits`.
constexpr double kBitsAllowance = 1e-6;

uint64_t seed_for(uint64_t seed, View footprint) {
    Bytes prefix;
    Writer(prefix).fixed(seed);
    return Reader(sha256({prefix, footprint}).view()).fixed<uint64_t>();
}

// The condition that two results are the same. It must agree with disagree(), which judges native runs.
Term same_result(Terms &terms, Type type, const Symbolic &one, const Symbolic &other) {
    std::vector<Term> alike;
    for (size_t i = 0; i < std::max(one.size(), other.size()); i++) {
        Term zero = terms.constant(0, 8), a = i < one.size() ? one[i] : zero,
             b = i < other.size() ? other[i] : zero;
        Term same = terms.apply(Op::Eq, a, b);
        if (is_float(type))
            same =
                terms.apply(Op::Or, same,
                            terms.apply(Op::And, terms.make(Op::FIsNan, 1, a), terms.make(Op::FIsNan, 1, b)));
        else if (is_bytes(type) && i > 0)
            same = terms.apply(Op::Or, same, terms.apply(Op::Ult, one[0], terms.constant(i, 32)));
        alike.push_back(same);
    }
    return terms.conjunction(alike);
}

// The footprint for the second release check that Guidance::known_without_table asks for, if any does.
std::optional<Bytes> without_tables(const Footprint &footprint) {
    auto asks = [](const Guidance &guidance) { return guidance.known_without_table.has_value(); };
    if (std::ranges::none_of(footprint.arguments, asks)) return std::nullopt;
    Footprint other = footprint;
    for (Guidance &guidance : other.arguments) {
        guidance.known = guidance.known_without_table.value_or(guidance.known);
        guidance.known_without_table.reset();
        guidance.masks.clear();
        guidance.preferred.reset();
    }
    return other.serialize();
}

} // namespace

Symbolic symbolic_argument(Terms &terms, const Variables &variables, size_t argument, const Domain &domain,
                           bool is_public) {
    Type type = variables.types[argument];
    Symbolic parts;
    if (!is_public)
        parts = variables.terms_of(terms, argument);
    else if (!is_bytes(type))
        parts.push_back(terms.constant(bits_of(type, domain.low), width_of(type)));
    else
        for (const ByteSet &byte : domain.bytes) parts.push_back(terms.constant(byte.nth(0), 8));
    if (is_decimal(type)) parts.push_back(terms.constant(domain.scale, 32));
    return parts;
}

SolverState::SolverState(const Smt &to_ask, Verifier of_packs, SolverOptions chosen)
    : smt(to_ask), verifier(std::move(of_packs)), options(std::move(chosen)), budget(options.effort) {}

Engine &SolverState::engine(bool reference) {
    std::unique_ptr<Engine> &engine = engines_[reference];
    if (!engine) engine = open_engine(reference ? *verifier.reference() : verifier.pack(), options.klee);
    return *engine;
}

const ListPart &SolverState::list_part(View digest) const {
    auto found = std::ranges::find(list_parts, digest, &ListPart::digest);
    if (found == list_parts.end()) throw BadInput("a footprint names a list that the solver was not given");
    return *found;
}

Job::Job(SolverState &shared, View serialized)
    : state(shared), footprint(Footprint::parse(serialized)),
      random(seed_for(shared.options.seed, serialized)) {
    auto operators = state.verifier.pack().operators();
    if (footprint.op >= operators.size() ||
        !std::equal(footprint.types.begin(), footprint.types.end(), operators[footprint.op].arguments,
                    operators[footprint.op].arguments + operators[footprint.op].arity) ||
        footprint.reference.has_value() != state.verifier.twin(footprint.op).has_value())
        throw BadInput("a footprint is of other packs than the solver's");
    state.terms.clear();
}

std::vector<const Domain *> Job::known_domains() const {
    std::vector<const Domain *> domains;
    for (const Guidance &argument : footprint.arguments) domains.push_back(&argument.known);
    return domains;
}

PathConstraints Job::follow(std::span<const Domain *const> domains) {
    Terms &terms = state.terms;
    Variables variables(footprint.types, domains);
    std::vector<Symbolic> arguments;
    for (size_t i = 0; i < domains.size(); i++)
        arguments.push_back(
            symbolic_argument(terms, variables, i, *domains[i], footprint.arguments[i].is_public));

    const Outcome &outcome = footprint.behaviour.outcome;
    // With different outcomes the packs disagree anyway; with the same, it is up to their results.
    bool compares = footprint.reference && outcome.has_result() &&
                    footprint.reference->outcome.has_result() &&
                    outcome.fault == footprint.reference->outcome.fault;
    PathConstraints path;
    Symbolic results[2];
    for (bool second : {false, true}) {
        if (second && !footprint.reference) break;
        const Behaviour &behaviour = second ? *footprint.reference : footprint.behaviour;
        auto site = [&](uint32_t own) { return second ? own | Verdict::kReferenceSite : own; };
        uint32_t op = second ? *state.verifier.twin(footprint.op) : footprint.op;
        Engine &engine = state.engine(second);
        size_t terms_before = terms.size();
        state.budget.spend(kWorkOfDecision * behaviour.path.decisions);
        Following following =
            engine.follow(terms, op, arguments, behaviour.path, behaviour.outcome, compares);
        state.budget.spend(kWorkOfTerm * (terms.size() - terms_before) + kWorkOfEngineStep * engine.steps());
        SilentWork silent = engine.silent_work();
        path.silent.bytes += silent.bytes;
        path.silent.calls += silent.calls;
        path.silent.conversions += silent.conversions;
        if (const auto *contradiction = std::get_if<Contradiction>(&following))
            return {{}, site(contradiction->site), {}};
        if (const auto *missing = std::get_if<NotModelled>(&following)) {
            path.missing = NotModelled{missing->reason, site(missing->site), {}, missing->is_too_large};
            // What was kept of a path that is too large would only slow the guessing down.
            if (missing->is_too_large) return path;
            for (const Constraint &constraint : missing->kept)
                path.constraints.push_back({constraint.holds, site(constraint.site)});
            continue;
        }
        Followed &followed = std::get<Followed>(following);
        for (const Constraint &constraint : followed.constraints)
            path.constraints.push_back({constraint.holds, site(constraint.site)});
        results[second] = std::move(followed.result);
        if (engine_ != EngineUsed::Embedded)
            engine_ = View(followed.engine) == "klee" ? EngineUsed::Klee : EngineUsed::Embedded;
    }
    if (compares && !path.missing) {
        Term same =
            same_result(terms, static_cast<Type>(state.verifier.pack().operators()[footprint.op].result),
                        results[0], results[1]);
        path.constraints.push_back(
            {footprint.disagree ? terms.negate(same) : same, footprint.op}); // The operator's own site.
    }
    return path;
}

// Footprints that differ only in what the rules keep have the same constraints. The job is put in the very
// state that following would leave, its budget included, so its verdict is the same either way.
PathConstraints Job::recall_or_follow(std::span<const Domain *const> domains) {
    if (state.terms.size() > 0 || engine_ != EngineUsed::None ||
        footprint.behaviour.path.decisions > kManyDecisions)
        return follow(domains);
    Bytes given;
    Writer writer(given);
    footprint.behaviour.write(writer.number(footprint.op).byte(footprint.disagree));
    if (footprint.reference) footprint.reference->write(writer);
    for (size_t i = 0; i < domains.size(); i++) {
        bool is_public = footprint.arguments[i].is_public;
        writer.number(domains[i]->bytes.size()).byte(domains[i]->scale).byte(is_public);
        if (is_public) domains[i]->write(footprint.types[i], writer);
    }
    if (state.recent.size() > kMostRecent) state.recent.clear();
    auto [entry, is_new] = state.recent.try_emplace(Bytes(sha256({given}).view()));
    std::unique_ptr<RememberedPath> &remembered = entry->second;
    // Following could run out of work halfway, and leave another state.
    if (remembered && remembered->work <= state.budget.left()) {
        state.budget.spend(remembered->work);
        state.terms = remembered->terms;
        engine_ = remembered->engine;
        return remembered->path;
    }
    uint64_t work_before = state.budget.left();
    PathConstraints path = follow(domains);
    if (!is_new && state.terms.size() <= kMostRememberedTerms)
        remembered = std::make_unique<RememberedPath>(
            RememberedPath{state.terms, path, engine_, work_before - state.budget.left()});
    return path;
}

const PathConstraints &Job::constraints_for(std::span<const Domain *const> domains) {
    std::vector<size_t> sizes;
    for (const Domain *domain : domains) sizes.push_back(domain->bytes.size() + domain->scale);
    auto found = followed_.find(sizes);
    return found != followed_.end() ? found->second
                                    : followed_.emplace(sizes, recall_or_follow(domains)).first->second;
}

Verdict Job::attempt(const PathConstraints &path) {
    task = {};
    Finder finder(*this, known_domains(), path);
    ReleaseCheck check(finder);
    if (std::optional<Verdict> refusal = check.run()) return *refusal;
    Verdict verdict;
    for (size_t argument = 0; argument < footprint.types.size(); argument++) {
        task = {"counting candidates", argument};
        Measure measure = measure_argument(check, argument);
        const std::optional<double> &limit = footprint.arguments[argument].limits.max_bits;
        if (limit && !footprint.arguments[argument].is_public && measure.most_bits > *limit + kBitsAllowance)
            return Verdict::withheld(Reason::TooManyBits, argument,
                                     "up to " +
                                         std::to_string(static_cast<int>(std::ceil(measure.most_bits))) +
                                         " bits would be revealed",
                                     finder.sites_of(argument));
        verdict.figures.push_back(measure.figure);
    }
    return choose_stand_in(finder, check.first(), std::move(verdict));
}

Verdict Job::solve() {
    try {
        return solve_within_budget();
    } catch (const OutOfWork &) {
        Verdict verdict = Verdict::withheld(Reason::OutOfWork, task.argument,
                                            std::string("it ran out while ") + task.doing);
        verdict.of_mask = task.is_mask;
        verdict.engine = engine_;
        return verdict;
    }
}

Verdict Job::solve_within_budget() {
    for (size_t argument = 0; argument < footprint.arguments.size(); argument++)
        if (footprint.arguments[argument].listing == Listing::Stranger)
            return Verdict::withheld(Reason::NotListed, argument);
    std::vector<const Domain *> known = known_domains();
    bool large = Variables(footprint.types, known).size() > kManyVariables ||
                 footprint.behaviour.path.decisions > kManyDecisions;
    std::optional<Verdict> verdict;
    if (large && state.options.search) {
        PathConstraints not_followed;
        not_followed.missing = NotModelled{"", OPR_NO_SITE};
        not_followed.postponed = true;
        verdict = attempt(not_followed);
    }
    if (!verdict || !verdict->released()) {
        task = {"following the path"};
        verdict = attempt(constraints_for(known));
    }
    verdict->engine = engine_;
    if (std::optional<Bytes> other = verdict->released() ? without_tables(footprint) : std::nullopt) {
        Verdict second = Job(state, *other).solve();
        if (!second.released()) return second;
        for (size_t argument = 0; argument < second.figures.size(); argument++)
            verdict->figures[argument].relation = second.figures[argument].relation;
    }
    return std::move(*verdict);
}

Bytes solve_batch(SolverState &state, View batch, const std::function<void()> &after_each) {
    Bytes verdicts;
    state.list_parts.clear();
    for (Reader entries(batch); !entries.done();) {
        View footprint = entries.bytes();
        if (footprint.empty()) {
            state.list_parts.push_back(ListPart::read(entries.bytes()));
            continue;
        }
        state.budget = Budget(state.options.effort);
        Verdict verdict = Job(state, footprint).solve();
        std::erase(verdict.sites, OPR_NO_SITE);
        std::sort(verdict.sites.begin(), verdict.sites.end());
        verdict.sites.erase(std::unique(verdict.sites.begin(), verdict.sites.end()), verdict.sites.end());
        Writer(verdicts).bytes(verdict.serialize());
        after_each();
    }
    return verdicts;
}

} // namespace opr
