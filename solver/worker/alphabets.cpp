#include "worker/alphabets.hpp"

#include <algorithm>
#include <set>

namespace opr {
namespace {

// A longer text has more values in any alphabet than a path is likely to tell apart.
constexpr size_t kMostHiddenBytes = 24;
// A higher `min_candidates` is met among all bytes. Here it only matters that a reader is left a choice.
constexpr uint32_t kMostNeeded = 10;
constexpr unsigned kUselessDraws = 24;
// A run is so much quicker than a query that this many are tried near each new candidate.
constexpr unsigned kNeighbours = 1024;
constexpr uint32_t kWorkPercent = 5;

struct Alphabet {
    const char *name;
    ByteSet characters;
};
constexpr Alphabet kAlphabets[] = {{"digits", ByteSet::range('0', '9')},
                                   {"small letters", ByteSet::range('a', 'z')},
                                   {"capitals", ByteSet::range('A', 'Z')}};
constexpr ByteSet kLettersAndDigits =
    kAlphabets[0].characters | kAlphabets[1].characters | kAlphabets[2].characters;

// The argument's domain with only this alphabet, but for the separators that the path demands. It is nothing
// if the path demands a character of another alphabet.
std::optional<Domain> spelled_in(const Finder &finder, size_t argument, const Alphabet &alphabet) {
    Domain domain = *finder.problem.domains[argument];
    size_t spelled = 0;
    for (size_t at = 0; at < domain.bytes.size(); at++) {
        const ByteSet &left = finder.problem.cells[finder.problem.cell_of(argument, at)].bytes;
        if (domain.bytes[at].size() == 1 || (left & kLettersAndDigits).empty()) continue;
        if ((left & alphabet.characters).empty()) return std::nullopt;
        domain.bytes[at] = domain.bytes[at] & alphabet.characters;
        spelled++;
    }
    return spelled >= 2 ? std::optional(std::move(domain)) : std::nullopt;
}

// Changes a byte or two, as a check digit allows. Other texts may have to change alike, as in a comparison.
Assignment neighbour_of(Assignment witness, Finder &finder, size_t argument) {
    const Problem &problem = finder.problem;
    Random &random = finder.job.random;
    bool with_others = random.one_in(2);
    for (uint64_t changes = 1 + random.below(2); changes > 0; changes--) {
        size_t at = random.below(problem.variables.count(argument));
        Wide byte = finder.any_value(problem.cell_of(argument, at), Style::Readable, witness);
        for (size_t text = 0; text < problem.domains.size(); text++) {
            if ((text != argument && !with_others) || at >= problem.domains[text]->bytes.size()) continue;
            uint32_t cell = problem.cell_of(text, at);
            if (problem.cells[cell].has(byte)) witness[cell] = byte;
        }
    }
    return witness;
}

// The witness with each byte of its texts exchanged for one of the alphabet, the same one wherever it stands.
// What was equal stays equal, so this often keeps the path.
std::optional<Assignment> respelled(const StandIn &witness, Finder &finder, const Alphabet &alphabet) {
    const Problem &problem = finder.problem;
    Assignment assignment = finder.unset();
    for (size_t argument = 0; argument < problem.domains.size(); argument++)
        problem.assign(argument, witness.values[argument], assignment);
    bool keeps_own = finder.job.random.one_in(2);
    std::array<uint8_t, 256> instead{};
    for (unsigned byte = 0; byte < instead.size(); byte++) {
        auto drawn = static_cast<unsigned>(finder.job.random.below(alphabet.characters.size()));
        instead[byte] = keeps_own && alphabet.characters.has(byte) ? byte : alphabet.characters.nth(drawn);
    }
    for (size_t at = 0; at < assignment.size(); at++) {
        const Cell &cell = problem.cells[at];
        if (uint8_t byte = instead[static_cast<uint8_t>(assignment[at])]; cell.is_byte() && cell.has(byte))
            assignment[at] = byte;
        if (!cell.has(assignment[at])) return std::nullopt;
    }
    return assignment;
}

// Where bytes are only compared, the sampler finds what there is, and SMT would be asked in vain.
bool mixes_bytes(const Problem &problem) {
    std::vector<Term> conditions;
    for (const Constraint &constraint : problem.left_over) conditions.push_back(constraint.holds);
    return std::ranges::any_of(reachable(problem.terms, conditions), [&](Term term) {
        Op op = problem.terms[term].op;
        return op >= Op::Xor && op <= Op::AShr && problem.terms.width(term) > 1;
    });
}

// Counts an argument's candidates by the cheapest means first, and stops at `needed`.
class CandidateCounter {
public:
    CandidateCounter(Finder &finder, size_t argument, size_t needed)
        : finder_(finder), argument_(argument), needed_(needed) {}

    size_t count(const StandIn &witness, const Alphabet &alphabet) {
        if (finder_.conflict()) return 0;
        for (unsigned tried = 0; tried < kUselessDraws && !has_enough(); tried++)
            if (std::optional<Assignment> guess = respelled(witness, finder_, alphabet);
                guess && finder_.confirm(*guess))
                take(*guess);
        draw();
        if (!has_enough() && mixes_bytes(finder_.problem)) solve();
        return found_.size();
    }

private:
    bool has_enough() const { return found_.size() >= needed_; }

    // Takes the assignment that was confirmed last, and looks near it. False if it was nothing new.
    bool take(const Assignment &confirmed) {
        if (!found_.emplace(finder_.latest().values[argument_]).second) return false;
        for (unsigned tried = 0; tried < kNeighbours && !has_enough(); tried++)
            if (finder_.confirm(neighbour_of(confirmed, finder_, argument_)))
                found_.emplace(finder_.latest().values[argument_]);
        return true;
    }

    void draw() {
        // Where no draw succeeds at all, each is slow, so the solver is asked sooner.
        auto patience = [&] { return found_.empty() && !finder_.blind() ? 2 : kUselessDraws; };
        Assignment assignment;
        for (unsigned useless = 0; !has_enough() && useless < patience();)
            useless = finder_.draw(Style::Readable, assignment) && take(assignment) ? 0 : useless + 1;
    }

    void solve() {
        const Problem &problem = finder_.problem;
        while (!has_enough()) {
            std::vector<Term> others;
            for (const Bytes &text : found_)
                others.push_back(problem.terms.negate(problem.is_value(argument_, text)));
            SmtResult answer = finder_.query(others, false, kWorkPercent);
            const auto *solved = std::get_if<Solved>(&answer);
            if (!solved || !take(solved->assignment)) return;
        }
    }

    Finder &finder_;
    size_t argument_, needed_;
    std::set<Bytes> found_;
};

bool has_tied_bytes(const Finder &finder, size_t argument) {
    const std::vector<ByteSet> &known = finder.problem.domains[argument]->bytes;
    size_t hidden = 0, tied = 0;
    for (size_t at = 0; at < known.size() && hidden <= kMostHiddenBytes; at++) {
        if (known[at].size() == 1) continue;
        hidden++;
        tied += finder.blind() || finder.problem.cells[finder.problem.cell_of(argument, at)].entangled;
    }
    // Two bytes that are tied to no other have choices enough by themselves.
    return hidden <= kMostHiddenBytes && tied >= 2 && hidden - tied < 2;
}

} // namespace

std::optional<Verdict> check_alphabets(Finder &finder, size_t argument, const Assignment &witness) {
    if (!has_tied_bytes(finder, argument)) return std::nullopt;
    StandIn spelled;
    finder.problem.spell(witness, spelled);
    size_t needed = std::min(finder.job.footprint.arguments[argument].limits.min_candidates, kMostNeeded);
    for (const Alphabet &alphabet : kAlphabets) {
        std::optional<Domain> domain = spelled_in(finder, argument, alphabet);
        if (!domain) continue;
        std::vector<const Domain *> domains = finder.problem.domains;
        domains[argument] = &*domain;
        Finder narrowed(finder.job, domains, finder.path);
        size_t count = CandidateCounter(narrowed, argument, needed).count(spelled, alphabet);
        if (count == 0 || count >= needed) continue;
        std::string detail = "read as " + std::string(alphabet.name) + ", the search found " +
                             std::to_string(count) + " of the " + std::to_string(needed) +
                             " candidates that are needed";
        return Verdict::withheld(Reason::TooFewCandidates, argument, detail, finder.sites_of(argument));
    }
    return std::nullopt;
}

} // namespace opr
