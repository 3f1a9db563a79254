#include "worker/stand_in.hpp"

#include <algorithm>

#include "search/readable.hpp"
#include "search/unary.hpp"

namespace opr {
namespace {

// Each argument may have several masks. This many of their combinations are tried.
constexpr size_t kMostMaskChoices = 16;
// A query for a more readable stand-in must leave most of the budget to the query for any at all.
constexpr uint32_t kPercentForSoft = 30;

struct Found {
    StandIn stand_in;
    Method method;
};
// A verdict says why it is not known whether there is a stand-in.
using SearchResult = std::variant<Found, Impossible, Verdict>;

Found found(const Finder &finder, const Assignment &assignment, Method method) {
    Found result{{}, method};
    finder.problem.spell(assignment, result.stand_in);
    return result;
}

// What the rules prefer, in the cells whose sets allow it.
std::optional<Assignment> preferences(const Finder &finder) {
    const Problem &problem = finder.problem;
    std::optional<Assignment> wishes;
    // The arguments are taken from the last, so that the first has its way where two share a cell.
    for (size_t i = problem.domains.size(); i-- > 0;) {
        const std::optional<Bytes> &preferred = finder.job.footprint.arguments[i].preferred;
        Type type = problem.variables.types[i];
        if (!preferred || (is_bytes(type) ? preferred->size() != problem.variables.count(i)
                                          : scale_of(type, *preferred) != problem.domains[i]->scale))
            continue;
        if (!wishes) wishes = finder.unset();
        problem.assign(i, *preferred, *wishes);
    }
    for (size_t at = 0; wishes && at < wishes->size(); at++) {
        const Cell &cell = problem.cells[at];
        Wide &wish = (*wishes)[at];
        // Where the path asks for a character of several bytes, a wish for one of its bytes would break it.
        bool breaks = cell.is_byte() && (cell.readable & kPrintable).empty() &&
                      !cell.readable.has(static_cast<uint8_t>(wish));
        if (wish != Sampler::kUnset && (breaks || !cell.has(wish))) wish = Sampler::kUnset;
    }
    return wishes;
}

// Conditions that a query should meet if it can, the most wanted first.
std::vector<Term> soft_conditions(Finder &finder) {
    const Problem &problem = finder.problem;
    Terms &terms = problem.terms;
    Assignment wishes = preferences(finder).value_or(finder.unset());
    std::vector<Term> preferred, readable, moderate, plain;
    for (size_t argument = 0; argument < problem.domains.size(); argument++) {
        std::vector<Term> own_preferred, own_readable, own_plain;
        for (uint32_t at : problem.cells_of(argument)) {
            const Cell &cell = problem.cells[at];
            Term variable = problem.variables.term(terms, cell.variable);
            if (wishes[at] != Sampler::kUnset)
                own_preferred.push_back(
                    terms.apply(Op::Eq, variable,
                                terms.constant(bits_of(cell.is_byte() ? OPR_UINT1 : cell.type, wishes[at]),
                                               terms.width(variable))));
            if (cell.size() == 1) continue;
            if (cell.is_byte()) {
                own_readable.push_back(is_among(terms, variable, cell.readable));
                ByteSet nice = plainest(cell.readable);
                if (wishes[at] != Sampler::kUnset) nice.add(static_cast<uint8_t>(wishes[at]));
                own_plain.push_back(is_among(terms, variable, nice));
            } else if (wishes[at] == Sampler::kUnset) {
                NumberGuesser guesser(cell.type, cell.scale, cell.ranks, finder.job.random);
                Ranks everyday = guesser.everyday_range() & cell.ranks;
                Wide one = guesser.ordinary();
                own_readable.push_back(
                    is_among(terms, cell.type, variable, everyday.empty() ? Ranks(one, one) : everyday));
                if (Ranks wider = guesser.moderate_range() & cell.ranks; !wider.empty())
                    moderate.push_back(is_among(terms, cell.type, variable, wider));
                if (is_float(cell.type) && !everyday.empty())
                    own_plain.push_back(terms.apply(
                        Op::FEq, terms.make(Op::FRound, terms.width(variable), variable), variable));
            }
        }
        preferred.push_back(terms.conjunction(own_preferred));
        readable.push_back(terms.conjunction(own_readable));
        plain.push_back(terms.conjunction(own_plain));
    }
    for (const std::vector<Term> *next : {&readable, &moderate, &plain})
        preferred.insert(preferred.end(), next->begin(), next->end());
    std::erase(preferred, terms.constant(1, 1));
    return preferred;
}

// A stand-in that has been found is not lost for want of the work to make it more readable.
void improve_while_work_lasts(const std::function<void()> &improve) {
    try {
        improve();
    } catch (const OutOfWork &) {
        return;
    }
}

// Adds the conditions one by one, and keeps those that can hold. All together are known to fail.
void add_soft_conditions(Finder &finder, std::span<const Term> soft, Assignment &best) {
    std::vector<Term> kept;
    for (Term condition : soft) {
        kept.push_back(condition);
        if (kept.size() == soft.size()) return;
        SmtResult answer = finder.query(kept, false, kPercentForSoft);
        if (std::holds_alternative<GaveUp>(answer)) return;
        if (const auto *solved = std::get_if<Solved>(&answer))
            best = solved->assignment;
        else
            kept.pop_back();
    }
}

// Asks for all the soft conditions at once, and if that fails for as many as can be had.
SearchResult by_smt(Finder &finder) {
    std::vector<Term> soft = soft_conditions(finder);
    SmtResult answer = soft.empty() ? GaveUp{} : finder.query(soft, false, kPercentForSoft);
    if (const auto *solved = std::get_if<Solved>(&answer))
        return found(finder, solved->assignment, Method::Smt);
    answer = finder.query({}, true);
    if (const auto *impossible = std::get_if<Impossible>(&answer)) return *impossible;
    if (std::holds_alternative<GaveUp>(answer)) return finder.undecided({}, "no stand-in was found");
    Assignment best = std::get<Solved>(answer).assignment;
    improve_while_work_lasts([&] { add_soft_conditions(finder, soft, best); });
    return found(finder, best, Method::Smt);
}

SearchResult find(Finder &finder, const Witness *witness, Method native) {
    if (auto sites = finder.conflict()) return Impossible{*sites};
    if (!finder.job.state.options.search) return by_smt(finder);
    Assignment assignment;
    if (std::optional<Assignment> wishes = preferences(finder))
        for (Style style : {Style::Plain, Style::Plain, Style::Readable}) {
            assignment = *wishes;
            if (finder.repair(style, assignment)) return found(finder, assignment, native);
        }
    Style style = witness ? witness->style : Style::Plain;
    if (witness)
        assignment = witness->assignment;
    else if (!finder.search(assignment, style))
        return by_smt(finder);
    if (style != Style::Plain) improve_while_work_lasts([&] { polish(finder, assignment); });
    return found(finder, assignment, native);
}

SearchResult find_within(Finder &known, const std::vector<const Domain *> &domains, Method native) {
    const Footprint &footprint = known.job.footprint;
    for (size_t i = 0; i < domains.size(); i++)
        if (domains[i]->empty(footprint.types[i])) return Impossible{};
    Finder finder(known.job, domains, known.path.postponed ? known.path : known.job.constraints_for(domains));
    return find(finder, nullptr, native);
}

// The first argument whose mask cannot be added to those before it, with the later ones left free.
uint8_t blame(Finder &known, const std::vector<size_t> &masked) {
    const Footprint &footprint = known.job.footprint;
    std::vector<const Domain *> domains = known.job.known_domains();
    std::vector<Domain> free(domains.size());
    for (size_t i : masked) {
        const Guidance &guidance = footprint.arguments[i];
        const Domain &like =
            guidance.masks.front().empty(footprint.types[i]) ? guidance.known : guidance.masks.front();
        free[i] = Domain::like(footprint.types[i], is_bytes(footprint.types[i])
                                                       ? Bytes(like.bytes.size(), ' ')
                                                       : from_rank(footprint.types[i], 0, like.scale));
        domains[i] = &free[i];
    }
    for (size_t i : masked) {
        const std::vector<Domain> &masks = footprint.arguments[i].masks;
        auto holds = [&](const Domain &mask) {
            domains[i] = &mask;
            return std::holds_alternative<Found>(find_within(known, domains, Method::None));
        };
        if (i == masked.back() || std::none_of(masks.begin(), masks.end(), holds))
            return static_cast<uint8_t>(i);
    }
    return 0;
}

Verdict concluded(SearchResult search, Verdict verdict) {
    if (auto *undecided = std::get_if<Verdict>(&search)) return std::move(*undecided);
    Found *result = std::get_if<Found>(&search);
    if (!result)
        return Verdict::withheld(Reason::NotVerified, {}, "the solver ruled out a path that was taken");
    verdict.stand_in = std::move(result->stand_in);
    verdict.method = result->method;
    return verdict;
}

} // namespace

Verdict choose_stand_in(Finder &known, const Witness &witness, Verdict verdict) {
    const std::vector<Guidance> &arguments = known.job.footprint.arguments;
    std::vector<size_t> masked;
    size_t choices = 1;
    for (size_t i = 0; i < arguments.size(); i++) {
        if (arguments[i].masks.empty()) continue;
        masked.push_back(i);
        choices *= arguments[i].masks.size();
    }
    known.job.task = {"choosing a stand-in"};
    if (masked.empty()) return concluded(find(known, &witness, witness.method), std::move(verdict));
    known.job.task = {"looking for a stand-in that obeys the rules", masked.front(), true};

    Method native = witness.method == Method::ByteSets ? Method::ByteSets : Method::Search;
    std::optional<Verdict> failure;
    for (size_t choice = 0; choice < std::min(choices, kMostMaskChoices); choice++) {
        std::vector<const Domain *> domains = known.job.known_domains();
        size_t rest = choice;
        for (size_t i : masked) {
            domains[i] = &arguments[i].masks[rest % arguments[i].masks.size()];
            rest /= arguments[i].masks.size();
        }
        SearchResult search = find_within(known, domains, native);
        if (std::holds_alternative<Found>(search)) return concluded(std::move(search), std::move(verdict));
        if (failure) continue;
        auto *impossible = std::get_if<Impossible>(&search);
        failure = impossible
                      ? Verdict::withheld(Reason::MaskConflict, {}, "the rule cannot hold on this path",
                                          std::move(impossible->sites))
                      : std::get<Verdict>(search);
    }
    // A mask is blamed even if the search only gave up, so that the rule's fallback gets its turn.
    uint8_t blamed = blame(known, masked);
    failure->argument = blamed;
    failure->of_mask = true;
    if (arguments[blamed].masks.front().empty(known.job.footprint.types[blamed]))
        failure->detail = "on any path, the rule has no stand-in for this value; it may lie outside the "
                          "declared domain";
    return std::move(*failure);
}

} // namespace opr
