// The part of the release check that aims at what an argument still lacks: by guesses first, and then by SMT.
#include <algorithm>

#include "search/readable.hpp"
#include "search/unary.hpp"
#include "worker/release.hpp"

namespace opr {
namespace {

// This bounds the SMT queries of one check.
constexpr size_t kMostQueries = 200;
// How long to aim at one missing witness: in attempts with constraints, and in work without them.
constexpr uint64_t kAimedAttempts = 48, kBlindWork = 4'000'000;
// The known witnesses may all lie in one corner, so some attempts start from nothing, and half of those do
// not aim either.
constexpr uint64_t kRestartEvery = 8, kUnaimedEvery = 16;
// With more bytes than this that seem pinned, so many substitutions are tried first.
constexpr size_t kManyPinned = 16;
constexpr uint64_t kSubstitutions = 8;

// The prices in the budget of one aimed guess, which may walk through the runs of a set, and of sorting a
// candidate into that set.
constexpr uint64_t kWorkOfAim = 400, kRunsInUnitOfWork = 4, kWorkOfSeenValue = 200;

} // namespace

uint64_t ReleaseCheck::attempts() const {
    // Where only the solver found a first witness, more guessing is unlikely to find a second.
    return finder.blind() && first_.method != Method::Smt ? finder.runs_allowed(kBlindWork) : kAimedAttempts;
}

// Moves one cell of a witness and lets the others follow; now and then it starts afresh instead.
bool ReleaseCheck::try_cell(uint64_t attempt, uint32_t cell, Wide value) {
    Assignment assignment =
        (attempt + 1) % kRestartEvery == 0 ? finder.unset() : witnesses_[random_.below(witnesses_.size())];
    if ((attempt + 1) % kUnaimedEvery == 0)
        return finder.repair(Style::Wild, assignment) && add_witness(assignment);
    Wide old = assignment[cell];
    assignment[cell] = value;
    // Without constraints nothing follows by itself, so move along whatever was equal.
    if (finder.blind() && attempt % 2 == 0)
        for (size_t other = 0; other < assignment.size(); other++)
            if (assignment[other] == old && problem_.cells[other].type == problem_.cells[cell].type)
                assignment[other] = value;
    return finder.repair(Style::Readable, assignment, {cell}) && add_witness(assignment);
}

// Looks for a witness that meets `wanted`. Trying every input, where that is possible, settles it without
// SMT.
ReleaseCheck::Progress ReleaseCheck::ask_solver(Term wanted) {
    enumerate();
    if (!exact_counts_.empty()) return Progress::Helped;
    if (queries_++ >= kMostQueries) return Progress::Undecided;
    SmtResult answer = finder.query({&wanted, 1});
    if (const auto *solved = std::get_if<Solved>(&answer)) {
        add_witness(solved->assignment);
        return Progress::Helped;
    }
    return std::holds_alternative<Impossible>(answer) ? Progress::Refuted : Progress::Undecided;
}

// Guesses at `wanted` values until the argument lacks something else or the guesses stop helping. Returns
// whether any did.
bool ReleaseCheck::aim_at_number(size_t argument, const Ranks &wanted) {
    const Evidence &evidence = evidence_[argument];
    uint32_t at = problem_.cell_of(argument, 0);
    const Cell &cell = problem_.cells[at];
    NumberGuesser guesser(cell.type, cell.scale, wanted, random_);
    std::optional<Reason> lacking = evidence.lacking();
    size_t first_count = evidence.distinct().size();
    for (uint64_t attempt = 0, useless = 0; useless < attempts(); attempt++) {
        const Assignment &witness = witnesses_[random_.below(witnesses_.size())];
        Number own{cell.type, cell.scale, witness[at]};
        // One guess in three starts from the constants and the other arguments, and the rest from this one.
        Wide value = attempt % 3 == 1 ? finder.any_value(at, Style::Wild, witness) : guesser.wild({&own, 1});
        if (!wanted.has(value)) value = guesser.ordinary();
        size_t count = evidence.distinct().size();
        problem_.budget.spend(kWorkOfAim + wanted.runs().size() / kRunsInUnitOfWork);
        try_cell(attempt, at, value);
        if (evidence.lacking() != lacking) return true;
        // Any candidate that was wanted is a progress, even one that widens the span without meeting the
        // limit.
        if (lacking == Reason::SpanTooNarrow && !(wanted - evidence.wanted()).empty()) return true;
        useless = evidence.distinct().size() > count ? 0 : useless + 1;
    }
    return evidence.distinct().size() > first_count;
}

ReleaseCheck::Progress ReleaseCheck::extend_number(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    uint32_t at = problem_.cell_of(argument, 0);
    const Cell &cell = problem_.cells[at];
    problem_.budget.spend(kWorkOfSeenValue * evidence.distinct().size());
    Ranks wanted = evidence.wanted() & cell.ranks;
    if (wanted.empty()) return Progress::Refuted;
    if (aim_at_number(argument, wanted)) return Progress::Helped;
    enumerate();
    if (!exact_counts_.empty()) return Progress::Helped;

    bool found = false;
    Guesses::Swept swept =
        finder.guesses.sweep(at, wanted, witnesses_.front(), [&](const Assignment &witness) {
            found = true;
            add_witness(witness);
            return evidence.lacking() != Reason::TooFewCandidates;
        });
    if (found) return Progress::Helped;
    if (swept == Guesses::Swept::Exhausted) return Progress::Refuted;
    return ask_solver(
        is_among(problem_.terms, cell.type, problem_.variables.term(problem_.terms, cell.variable), wanted));
}

// Where many bytes seem pinned, aiming at each by itself would take a run of the whole text for each.
bool ReleaseCheck::substitute_at_one_of(size_t argument, std::span<const size_t> bytes) {
    for (uint64_t attempt = 0; attempt < kSubstitutions; attempt++) {
        Assignment assignment = witnesses_[random_.below(witnesses_.size())];
        auto byte =
            static_cast<uint8_t>(assignment[problem_.cell_of(argument, bytes[random_.below(bytes.size())])]);
        if (finder.guesses.substitute(assignment, attempt % 2 ? std::optional(byte) : std::nullopt) &&
            add_witness(assignment))
            return true;
    }
    return false;
}

std::vector<ByteSet> ReleaseCheck::sets_of(size_t argument) const {
    std::vector<ByteSet> sets(problem_.variables.count(argument));
    for (size_t i = 0; i < sets.size(); i++) sets[i] = problem_.cells[problem_.cell_of(argument, i)].bytes;
    return sets;
}

// Looks for one more distinct text if the count is lacking, or else for a new value of a byte that seems
// pinned.
ReleaseCheck::Progress ReleaseCheck::extend_text(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    bool counting = evidence.lacking() == Reason::TooFewCandidates;
    std::vector<ByteSet> wanted = sets_of(argument);
    std::vector<size_t> open;
    for (size_t i = 0; i < wanted.size(); i++) {
        if (!counting)
            wanted[i] = evidence.is_pinned(i, evidence.seen(i)) && !evidence.is_pinned(i, wanted[i])
                            ? wanted[i] & ~evidence.seen(i)
                            : ByteSet{};
        // A byte with a single value cannot make a text differ from those that were seen.
        if (counting ? wanted[i].size() > 1 : !wanted[i].empty()) open.push_back(i);
    }
    double possible = 1;
    for (uint32_t cell : problem_.cells_of(argument)) possible *= problem_.cells[cell].bytes.size();
    if (open.empty() || (counting && possible <= static_cast<double>(evidence.distinct().size())))
        return Progress::Refuted;

    if (!counting && open.size() > kManyPinned && substitute_at_one_of(argument, open))
        return Progress::Helped;
    for (uint64_t attempt = 0; attempt < attempts(); attempt++) {
        size_t byte = open[random_.below(open.size())];
        if (try_cell(attempt, problem_.cell_of(argument, byte), any_of(wanted[byte], random_)))
            return Progress::Helped;
    }
    Terms &terms = problem_.terms;
    std::vector<Term> parts;
    if (counting) {
        std::vector<View> seen(evidence.distinct().begin(), evidence.distinct().end());
        std::sort(seen.begin(), seen.end());
        for (View value : seen) parts.push_back(terms.negate(problem_.is_value(argument, value)));
        return ask_solver(terms.conjunction(parts));
    }
    for (size_t byte : open)
        parts.push_back(is_among(
            terms,
            problem_.variables.term(terms, problem_.variables.first(argument) + static_cast<uint32_t>(byte)),
            ~wanted[byte]));
    return ask_solver(terms.negate(terms.conjunction(parts)));
}

} // namespace opr
