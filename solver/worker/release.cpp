#include "worker/release.hpp"

#include <algorithm>

#include "worker/letters.hpp"
#include "worker/plausible.hpp"
#include "worker/relation.hpp"

namespace opr {
namespace {

// Witnesses only seed later searches, so just one is kept when they have many cells.
constexpr size_t kKeptWitnesses = 16, kCellsOfLargeWitness = 4096;
// Random draws stop after this many in a row that bring no argument nearer to release.
constexpr unsigned kUselessDraws = 4;
// This many members of a list are tried.
constexpr size_t kMostMembers = 4096;

// Every input is tried if there are at most this many. The number of bits allows for rounding.
constexpr uint64_t kMostEnumerated = 1 << 16, kEnumerationWork = 60'000'000;
constexpr double kEnumerableBits = 16.001;

// A guess is cheaper than a draw, and fails more often.
constexpr unsigned kUselessGuesses = 16;

} // namespace

ReleaseCheck::ReleaseCheck(Finder &within_known)
    : finder(within_known), random_(finder.job.random), problem_(finder.problem) {
    const Footprint &footprint = finder.job.footprint;
    evidence_.reserve(footprint.types.size());
    witnesses_.reserve(kKeptWitnesses);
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
    bool is_hard = !searched || finder.guesses.have_found();
    if (is_hard || (open_bits <= kEnumerableBits && (finder.blind() || !problem_.left_over.empty())))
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
    if (finder.guesses.have_found()) {
        for (unsigned useless = 0; useless < kUselessGuesses && !satisfied();)
            useless = finder.guesses.find_similar(assignment) && add_witness(assignment) ? 0 : useless + 1;
        return;
    }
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

// Adds witnesses until the argument meets every limit, or returns why it does not.
std::optional<Verdict> ReleaseCheck::complete(size_t argument) {
    const Evidence &evidence = evidence_[argument];
    bool has_bytes = is_bytes(problem_.variables.types[argument]);
    bool exhausted = false;
    finder.job.task = {"looking for enough candidates", argument};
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
    finder.job.task = {"judging what the path reveals", argument};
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
