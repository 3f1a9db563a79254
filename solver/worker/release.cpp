#include "worker/release.hpp"

#include <algorithm>

#include "search/readable.hpp"
#include "search/unary.hpp"

namespace opr {
namespace {

constexpr size_t kKeptWitnesses = 16, kMostQueries = 200, kMostMembers = 4096;
constexpr unsigned kUselessDraws = 4;
constexpr double kEnumerableBits = 16.001;
constexpr uint64_t kEnumerationWork = 60'000'000, kBlindWork = 4'000'000, kAimedAttempts = 48;

} // namespace

ReleaseCheck::ReleaseCheck(Finder &within_known)
    : finder(within_known), random_(finder.job.random), problem_(finder.problem) {
    const Footprint &footprint = finder.job.footprint;
    evidence_.reserve(footprint.types.size());
    for (size_t i = 0; i < footprint.types.size(); i++)
        evidence_.emplace_back(footprint.types[i], footprint.arguments[i]);
}

bool ReleaseCheck::note(const Assignment &confirmed) {
    bool helped = false;
    for (size_t i = 0; i < evidence_.size(); i++) helped |= evidence_[i].add(finder.latest().values[i]);
    // Only to start from, so one is enough of a long text.
    if (witnesses_.size() < (confirmed.size() < 4096 ? kKeptWitnesses : 1))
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
    return exact_.empty() ? std::nullopt : std::optional(exact_[argument]);
}

// Tries every input, if there are few enough.
void ReleaseCheck::enumerate() {
    double inputs = 1;
    for (const Cell &cell : problem_.cells) inputs *= static_cast<double>(cell.size());
    if (inputs > static_cast<double>(std::min<uint64_t>(finder.runs_allowed(kEnumerationWork), 1 << 16)))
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
        if (witnesses_.empty() || !satisfied()) note(assignment);
        for (size_t i = 0; i < candidates.size(); i++) candidates[i].insert(finder.latest().values[i]);
    }
    for (const auto &each : candidates) exact_.push_back(each.size());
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
    if (finder.search(first_.assignment, first_.style)) note(first_.assignment);
    bool searched = !witnesses_.empty();
    double open = 0;
    for (const Guidance &argument : finder.job.footprint.arguments)
        open += argument.is_public ? 0 : argument.open_bits;
    if (!searched || (open <= kEnumerableBits && (finder.blind() || !problem_.left_over.empty())))
        enumerate();
    if (searched) return std::nullopt;
    if (!witnesses_.empty()) return first_.assignment = witnesses_.front(), std::nullopt;
    SmtResult answer = finder.query();
    if (std::holds_alternative<Impossible>(answer)) return contradicted();
    if (std::holds_alternative<GaveUp>(answer))
        return finder.undecided({}, "no input was found that takes the path");
    first_ = {std::get<Solved>(answer).assignment, Style::Wild, Method::Smt};
    note(first_.assignment);
    return std::nullopt;
}

void ReleaseCheck::draw_more() {
    Assignment assignment;
    for (Style style : {Style::Plain, Style::Wild}) {
        if (style < first_.style || first_.method == Method::Smt) continue;
        for (unsigned useless = 0; useless < kUselessDraws && !satisfied();)
            useless = finder.draw(style, assignment) && note(assignment) ? 0 : useless + 1;
        // Aiming is quicker than drawing for all but the count.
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
        if (found) note(assignment);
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
    Assignment assignment = attempt % 8 == 7 ? finder.unset() : witnesses_[random_.below(witnesses_.size())];
    if (attempt % 16 == 15) return finder.repair(Style::Wild, assignment) && note(assignment);
    Wide old = assignment[cell];
    assignment[cell] = value;
    // Without constraints nothing follows by itself, so move along whatever was equal.
    if (finder.blind() && attempt % 2 == 0)
        for (size_t other = 0; other < assignment.size(); other++)
            if (assignment[other] == old && problem_.cells[other].type == problem_.cells[cell].type)
                assignment[other] = value;
    return finder.repair(Style::Readable, assignment, {cell}) && note(assignment);
}

ReleaseCheck::Step ReleaseCheck::ask(Term wanted) {
    enumerate();
    if (!exact_.empty()) return Step::Helped;
    if (queries_++ >= kMostQueries) return Step::Undecided;
    SmtResult answer = finder.query({&wanted, 1});
    if (const auto *solved = std::get_if<Solved>(&answer)) return note(solved->assignment), Step::Helped;
    return std::holds_alternative<Impossible>(answer) ? Step::Refuted : Step::Undecided;
}

ReleaseCheck::Step ReleaseCheck::extend_number(size_t argument) {
    uint32_t at = problem_.cell_of(argument, 0);
    const Cell &cell = problem_.cells[at];
    Ranks wanted = evidence_[argument].wanted() & cell.ranks;
    if (wanted.empty()) return Step::Refuted;
    NumberGuesser guesser(cell.type, cell.scale, wanted, random_);
    for (uint64_t attempt = 0; attempt < attempts(); attempt++) {
        const Assignment &witness = witnesses_[random_.below(witnesses_.size())];
        Number own{cell.type, cell.scale, witness[at]};
        Wide value = attempt % 3 == 1 ? finder.any_value(at, Style::Wild, witness) : guesser.wild({&own, 1});
        if (!wanted.has(value)) value = guesser.ordinary();
        try_cell(attempt, at, value);
        // Any candidate that was wanted is a step, even one that widens the span without meeting the limit.
        if (!evidence_[argument].lacking() || (wanted - evidence_[argument].wanted()).size() > 0)
            return Step::Helped;
    }
    return ask(
        is_among(problem_.terms, cell.type, problem_.variables.term(problem_.terms, cell.variable), wanted));
}

std::vector<ByteSet> ReleaseCheck::sets_of(size_t argument) const {
    std::vector<ByteSet> sets(problem_.variables.count(argument));
    for (size_t i = 0; i < sets.size(); i++) sets[i] = problem_.cells[problem_.cell_of(argument, i)].bytes;
    return sets;
}

ReleaseCheck::Step ReleaseCheck::extend_text(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    bool counting = evidence.lacking() == Reason::TooFewCandidates;
    std::vector<ByteSet> wanted = sets_of(argument);
    std::vector<size_t> open;
    for (size_t i = 0; i < wanted.size(); i++) {
        if (!counting)
            wanted[i] = evidence.is_pinned(i, evidence.seen(i)) && !evidence.is_pinned(i, wanted[i])
                            ? wanted[i] & ~evidence.seen(i)
                            : ByteSet{};
        if (wanted[i].size() > counting) open.push_back(i);
    }
    double possible = 1;
    for (uint32_t cell : problem_.cells_of(argument)) possible *= problem_.cells[cell].bytes.size();
    if (open.empty() || (counting && possible <= static_cast<double>(evidence.distinct().size())))
        return Step::Refuted;

    for (uint64_t attempt = 0; attempt < attempts(); attempt++) {
        size_t byte = open[random_.below(open.size())];
        if (try_cell(attempt, problem_.cell_of(argument, byte), any_of(wanted[byte], random_)))
            return Step::Helped;
    }
    Terms &terms = problem_.terms;
    std::vector<Term> parts;
    if (counting) {
        std::vector<View> seen(evidence.distinct().begin(), evidence.distinct().end());
        std::sort(seen.begin(), seen.end());
        for (View value : seen) parts.push_back(terms.negate(problem_.is_value(argument, value)));
        return ask(terms.conjunction(parts));
    }
    for (size_t byte : open)
        parts.push_back(is_among(
            terms,
            problem_.variables.term(terms, problem_.variables.first(argument) + static_cast<uint32_t>(byte)),
            ~wanted[byte]));
    return ask(terms.negate(terms.conjunction(parts)));
}

std::optional<Verdict> ReleaseCheck::complete(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    bool is_text = problem_.variables.types[argument] == OPR_TEXT, exhausted = false;
    if (evidence.lacking() && exact_.empty() && !problem_.domains[argument]->members.empty())
        exhausted = count_members(argument).second;
    while (std::optional<Reason> reason = evidence.lacking()) {
        if (reason == Reason::TooManyPinned)
            if (auto by_sets = evidence.too_many_pinned(sets_of(argument)))
                return Verdict::withheld(*reason, argument, *by_sets, finder.sites_of(argument));
        Step step = exhausted || !exact_.empty() ? Step::Refuted
                    : is_text                    ? extend_text(argument)
                                                 : extend_number(argument);
        if (step == Step::Refuted)
            return Verdict::withheld(*reason, argument, evidence.explain(), finder.sites_of(argument));
        if (step == Step::Undecided)
            return finder.undecided(argument, "too few candidates were found to pass the release check");
    }
    return std::nullopt;
}

std::optional<Verdict> ReleaseCheck::run() {
    if (std::optional<Verdict> failure = find_first()) return failure;
    if (exact_.empty()) draw_more();
    for (size_t argument = 0; argument < evidence_.size(); argument++)
        if (std::optional<Verdict> refusal = complete(argument)) return refusal;
    return std::nullopt;
}

} // namespace opr
