#include "worker/release.hpp"

#include <algorithm>

#include "search/readable.hpp"
#include "search/unary.hpp"
#include "worker/letters.hpp"
#include "worker/plausible.hpp"
#include "worker/relation.hpp"

namespace opr {
namespace {

// Witnesses only seed later searches, so just one is kept when they have many cells.
constexpr size_t kKeptWitnesses = 16, kCellsOfLargeWitness = 4096;
// Random draws stop after this many in a row that bring no argument nearer to release.
constexpr unsigned kUselessDraws = 4;
// These bound the SMT queries of one check, and the members of a list that are tried.
constexpr size_t kMostQueries = 200, kMostMembers = 4096;

// Every input is tried if there are at most this many. The number of bits allows for rounding.
constexpr uint64_t kMostEnumerated = 1 << 16, kEnumerationWork = 60'000'000;
constexpr double kEnumerableBits = 16.001;

// How long to aim at one missing witness: in attempts with constraints, and in work without them.
constexpr uint64_t kAimedAttempts = 48, kBlindWork = 4'000'000;
// The known witnesses may all lie in one corner, so some attempts start from nothing, and half of those do
// not aim either.
constexpr uint64_t kRestartEvery = 8, kUnaimedEvery = 16;

} // namespace

ReleaseCheck::ReleaseCheck(Finder &within_known)
    : finder(within_known), random_(finder.job.random), problem_(finder.problem) {
    const Footprint &footprint = finder.job.footprint;
    evidence_.reserve(footprint.types.size());
    for (size_t i = 0; i < footprint.types.size(); i++)
        evidence_.emplace_back(footprint.types[i], footprint.arguments[i]);
}

// Takes the assignment that the finder confirmed last. Returns whether it brought release nearer.
bool ReleaseCheck::add_witness(const Assignment &confirmed) {
    bool helped = false;
    for (size_t i = 0; i < evidence_.size(); i++) helped |= evidence_[i].add(finder.latest().values[i]);
    if (witnesses_.size() < (confirmed.size() < kCellsOfLargeWitness ? kKeptWitnesses : 1))
        witnesses_.push_back(confirmed);
    else if (helped)
        witnesses_[random_.below(witnesses_.size())] = confirmed;
    return helped;
}

bool ReleaseCheck::satisfied() const {
    return std::none_of(evidence_.begin(), evidence_.end(),
                        [](const Evidence &each) { return each.lacking(); });
}

std::optional<size_t> ReleaseCheck::exact_count(size_t argument) const {
    return exact_counts_.empty() ? std::nullopt : std::optional(exact_counts_[argument]);
}

// Tries every input, if there are few enough.
void ReleaseCheck::enumerate() {
    double inputs = 1;
    for (const Cell &cell : problem_.cells) inputs *= static_cast<double>(cell.size());
    if (inputs > static_cast<double>(std::min(finder.runs_allowed(kEnumerationWork), kMostEnumerated)))
        return;

    std::vector<std::unordered_set<Bytes>> candidates(evidence_.size());
    Assignment assignment(problem_.cells.size());
    for (uint64_t number = 0; number < static_cast<uint64_t>(inputs); number++) {
        uint64_t rest = number;
        for (size_t at = 0; at < assignment.size(); at++) {
            auto size = static_cast<uint64_t>(problem_.cells[at].size());
            assignment[at] = problem_.cells[at].nth(rest % size);
            rest /= size;
        }
        if (!finder.confirm(assignment)) continue;
        if (witnesses_.empty() || !satisfied()) add_witness(assignment);
        for (size_t i = 0; i < candidates.size(); i++) candidates[i].insert(finder.latest().values[i]);
    }
    for (const auto &each : candidates) exact_counts_.push_back(each.size());
}

std::optional<Verdict> ReleaseCheck::find_first() {
    // The secret itself takes the path, so a proof that nothing does is an error of the model.
    auto contradicted = [] {
        return Verdict::withheld(Reason::NotVerified, {}, "the engine's constraints rule out every input");
    };
    if (finder.conflict()) return contradicted();
    bool by_sets = !finder.blind() && std::none_of(problem_.cells.begin(), problem_.cells.end(),
                                                   [](const Cell &cell) { return cell.entangled; });
    first_.method = by_sets ? Method::ByteSets : Method::Search;
    if (finder.search(first_.assignment, first_.style)) add_witness(first_.assignment);
    bool searched = !witnesses_.empty();
    double open_bits = 0;
    for (const Guidance &argument : finder.job.footprint.arguments)
        open_bits += argument.is_public ? 0 : argument.open_bits;
    if (!searched || (open_bits <= kEnumerableBits && (finder.blind() || !problem_.left_over.empty())))
        enumerate();
    if (searched) return std::nullopt;
    if (!witnesses_.empty()) {
        first_.assignment = witnesses_.front();
        return std::nullopt;
    }
    SmtResult answer = finder.query();
    if (std::holds_alternative<Impossible>(answer)) return contradicted();
    if (std::holds_alternative<GaveUp>(answer))
        return finder.undecided({}, "no input was found that takes the path");
    first_ = {std::get<Solved>(answer).assignment, Style::Wild, Method::Smt};
    add_witness(first_.assignment);
    return std::nullopt;
}

void ReleaseCheck::draw_more() {
    Assignment assignment;
    for (Style style : {Style::Plain, Style::Wild}) {
        if (style < first_.style || first_.method == Method::Smt) continue;
        for (unsigned useless = 0; useless < kUselessDraws && !satisfied();)
            useless = finder.draw(style, assignment) && add_witness(assignment) ? 0 : useless + 1;
        // Wilder draws are worth it only for the count of candidates. Aiming meets the other limits sooner.
        if (std::none_of(evidence_.begin(), evidence_.end(),
                         [](const Evidence &each) { return each.lacking() == Reason::TooFewCandidates; }))
            return;
    }
}

std::pair<size_t, bool> ReleaseCheck::count_members(size_t argument) {
    const std::vector<Bytes> &members = problem_.domains[argument]->members;
    std::vector<uint32_t> cells = problem_.cells_of(argument);
    size_t count = 0;
    bool complete = members.size() <= kMostMembers;
    for (size_t i = 0; i < std::min(members.size(), kMostMembers); i++) {
        Assignment assignment = witnesses_.front();
        problem_.assign(argument, members[i], assignment);
        if (!std::all_of(cells.begin(), cells.end(),
                         [&](uint32_t cell) { return problem_.cells[cell].has(assignment[cell]); }))
            continue;
        bool found = finder.repair(Style::Readable, assignment);
        if (found) add_witness(assignment);
        if (found && finder.latest().values[argument] == members[i])
            count++;
        else
            complete = false;
    }
    return {count, complete};
}

uint64_t ReleaseCheck::attempts() const {
    return finder.blind() ? finder.runs_allowed(kBlindWork) : kAimedAttempts;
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

ReleaseCheck::Progress ReleaseCheck::extend_number(size_t argument) {
    uint32_t at = problem_.cell_of(argument, 0);
    const Cell &cell = problem_.cells[at];
    Ranks wanted = evidence_[argument].wanted() & cell.ranks;
    if (wanted.empty()) return Progress::Refuted;
    NumberGuesser guesser(cell.type, cell.scale, wanted, random_);
    for (uint64_t attempt = 0; attempt < attempts(); attempt++) {
        const Assignment &witness = witnesses_[random_.below(witnesses_.size())];
        Number own{cell.type, cell.scale, witness[at]};
        // One guess in three starts from the constants and the other arguments, and the rest from this one.
        Wide value = attempt % 3 == 1 ? finder.any_value(at, Style::Wild, witness) : guesser.wild({&own, 1});
        if (!wanted.has(value)) value = guesser.ordinary();
        try_cell(attempt, at, value);
        // Any candidate that was wanted is a progress, even one that widens the span without meeting the
        // limit.
        if (!evidence_[argument].lacking() || (wanted - evidence_[argument].wanted()).size() > 0)
            return Progress::Helped;
    }
    return ask_solver(
        is_among(problem_.terms, cell.type, problem_.variables.term(problem_.terms, cell.variable), wanted));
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

// Adds witnesses until the argument meets every limit, or returns why it does not.
std::optional<Verdict> ReleaseCheck::complete(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    bool has_bytes = varies_in_length(problem_.variables.types[argument]);
    bool exhausted = false;
    if (evidence.lacking() && exact_counts_.empty() && !problem_.domains[argument]->members.empty())
        exhausted = count_members(argument).second;
    while (std::optional<Reason> reason = evidence.lacking()) {
        if (reason == Reason::TooManyPinned)
            if (auto by_sets = evidence.too_many_pinned(sets_of(argument)))
                return Verdict::withheld(*reason, argument, *by_sets, finder.sites_of(argument));
        Progress progress = exhausted || !exact_counts_.empty() ? Progress::Refuted
                            : has_bytes                         ? extend_text(argument)
                                                                : extend_number(argument);
        if (progress == Progress::Refuted)
            return Verdict::withheld(*reason, argument, evidence.explain(), finder.sites_of(argument));
        if (progress == Progress::Undecided)
            return finder.undecided(argument, "too few candidates were found to pass the release check");
    }
    return std::nullopt;
}

std::optional<Verdict> ReleaseCheck::judge_as_reader(size_t argument) {
    const Guidance &guidance = finder.job.footprint.arguments[argument];
    if (std::optional<Verdict> refusal = check_plausible(finder, argument, witnesses_)) return refusal;
    if (std::optional<Verdict> refusal = check_common_letters(finder, argument, witnesses_)) return refusal;
    if (guidance.listing == Listing::Member) {
        std::variant<ListedCount, Verdict> listed = check_listed(finder, argument, witnesses_);
        if (const auto *refusal = std::get_if<Verdict>(&listed)) return *refusal;
        listed_[argument] = std::get<ListedCount>(listed);
    }
    relations_[argument] = find_relation(finder, argument, witnesses_);
    if (relations_[argument] <= guidance.limits.max_relation) return std::nullopt;
    return Verdict::withheld(Reason::RelationKept, argument,
                             relations_[argument] == Relation::Equality
                                 ? "the path shows that it equals another hidden argument"
                                 : "whoever knows the other hidden arguments can work it out",
                             finder.sites_of(argument));
}

std::optional<Verdict> ReleaseCheck::run() {
    if (std::optional<Verdict> failure = find_first()) return failure;
    if (exact_counts_.empty()) draw_more();
    for (size_t argument = 0; argument < evidence_.size(); argument++)
        if (std::optional<Verdict> refusal = complete(argument)) return refusal;

    // The random state is put back, so that a stand-in does not depend on how long these checks searched.
    Random before = random_;
    for (size_t argument = 0; argument < evidence_.size(); argument++)
        if (std::optional<Verdict> refusal = judge_as_reader(argument)) return refusal;
    random_ = before;
    return std::nullopt;
}

} // namespace opr
