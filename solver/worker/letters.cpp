#include "worker/letters.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "search/readable.hpp"
#include "search/unary.hpp"
#include "worker/alphabets.hpp"

namespace opr {
namespace {

// A float holds a limit such as 0.1 inexactly. This keeps a figure that is exactly at its limit from failing.
constexpr double kPinnedAllowance = 1e-9;
constexpr uint64_t kAttempts = 32, kMostQueries = 64;
// Counting a letter in a longer text is too much for the solver.
constexpr size_t kLongestForSolver = 256;

// How often each byte occurs. A capital counts as its small letter.
using LetterCounts = std::array<uint32_t, 256>;

uint8_t folded(Wide byte) {
    return static_cast<uint8_t>(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

ByteSet in_both_cases(uint8_t letter) {
    ByteSet set;
    set.add(letter);
    if (letter >= 'a' && letter <= 'z') set.add(static_cast<uint8_t>(letter - 'a' + 'A'));
    return set;
}

class CommonLetters {
public:
    CommonLetters(Finder &finder, size_t argument, std::span<const Assignment> witnesses)
        : finder_(finder), problem_(finder.problem), random_(finder.job.random), argument_(argument),
          witnesses_(witnesses) {
        const Guidance &guidance = finder.job.footprint.arguments[argument];
        const std::vector<ByteSet> &known = guidance.known.bytes;
        hidden_.reserve(known.size());
        for (uint32_t at = 0; at < known.size(); at++)
            if (is_hidden(known[at])) hidden_.push_back(at);
        most_ = static_cast<size_t>(guidance.limits.max_pinned * static_cast<double>(hidden_.size()) +
                                    kPinnedAllowance);
        common_.fill(static_cast<uint32_t>(hidden_.size()));
    }

    std::optional<Verdict> run() {
        for (const Assignment &witness : witnesses_)
            if (add(witness); total_ <= most_) return std::nullopt;
        for (uint64_t queries = 0; total_ > most_;)
            if (!guess_without_some() && (queries++ == kMostQueries || !solve_without_one())) {
                std::string detail = std::to_string(total_) + " of " + std::to_string(hidden_.size()) +
                                     " hidden bytes are pinned, though not to their places";
                return Verdict::withheld(Reason::TooManyPinned, argument_, detail,
                                         finder_.sites_of(argument_));
            }
        return std::nullopt;
    }

private:
    // Whether the rule leaves the byte more than one letter.
    static bool is_hidden(const ByteSet &known) {
        return known.size() > 2 || !(known & ~in_both_cases(folded(known.nth(0)))).empty();
    }

    // Takes an assignment that was run natively. True if it lacks a letter that all before it had.
    bool add(const Assignment &witness) {
        LetterCounts counts{};
        for (uint32_t at : hidden_) counts[folded(witness[problem_.cell_of(argument_, at)])]++;
        for (size_t letter = 0; letter < counts.size(); letter++)
            common_[letter] = std::min(common_[letter], counts[letter]);
        size_t before = total_;
        total_ = std::accumulate(common_.begin(), common_.end(), size_t{0});
        return total_ < before;
    }

    std::vector<uint8_t> letters() const {
        std::vector<uint8_t> found;
        for (size_t letter = 0; letter < common_.size(); letter++)
            if (common_[letter] > 0) found.push_back(static_cast<uint8_t>(letter));
        return found;
    }

    // Padding is most of its text, and only a lookalike can take its place.
    bool substitute_commonest() {
        auto commonest = std::ranges::max_element(common_);
        Assignment assignment = witnesses_.front();
        return *commonest > total_ / 2 &&
               finder_.guesses.substitute(assignment, static_cast<uint8_t>(commonest - common_.begin())) &&
               add(assignment);
    }

    // Most common letters are there by chance. This takes them out of a witness: all, half, or one of them.
    bool guess_without_some() {
        std::vector<uint8_t> common = letters();
        if (substitute_commonest()) return true;
        for (uint64_t attempt = 0; attempt < kAttempts; attempt++) {
            ByteSet unwanted = in_both_cases(common[random_.below(common.size())]);
            for (uint8_t letter : common)
                if (attempt == 0 || (attempt % 4 == 1 && random_.one_in(2)))
                    unwanted = unwanted | in_both_cases(letter);
            Assignment assignment = witnesses_[random_.below(witnesses_.size())];
            for (uint32_t at : hidden_) {
                uint32_t cell = problem_.cell_of(argument_, at);
                if (!unwanted.has(static_cast<uint8_t>(assignment[cell]))) continue;
                const Cell &sets = problem_.cells[cell];
                ByteSet others = sets.readable & ~unwanted;
                if (others.empty()) others = sets.bytes & ~unwanted;
                if (!others.empty()) replace(at, any_of(plainest(others), random_), assignment);
            }
            if (finder_.repair(Style::Readable, assignment) && add(assignment)) return true;
        }
        return false;
    }

    // Without constraints nothing follows by itself, so a text that had the same byte there changes too.
    void replace(uint32_t at, uint8_t byte, Assignment &assignment) const {
        const Variables &variables = problem_.variables;
        Wide old = std::exchange(assignment[problem_.cell_of(argument_, at)], byte);
        for (size_t other = 0; finder_.blind() && other < variables.types.size(); other++) {
            if (!is_bytes(variables.types[other]) || at >= variables.count(other)) continue;
            uint32_t cell = problem_.cell_of(other, at);
            if (assignment[cell] == old && problem_.cells[cell].has(byte)) assignment[cell] = byte;
        }
    }

    bool solve_without_one() {
        if (hidden_.size() > kLongestForSolver || finder_.blind()) return false;
        constexpr unsigned kCountWidth = 9;
        Terms &terms = problem_.terms;
        std::vector<Term> bytes = problem_.variables.terms_of(terms, argument_), has_each;
        for (uint8_t letter : letters()) {
            Term count = terms.constant(0, kCountWidth);
            for (uint32_t at : hidden_)
                count =
                    terms.apply(Op::Add, count,
                                terms.resize(is_among(terms, bytes[at], in_both_cases(letter)), kCountWidth));
            has_each.push_back(
                terms.negate(terms.apply(Op::Ult, count, terms.constant(common_[letter], kCountWidth))));
        }
        Term lacks_one = terms.negate(terms.conjunction(has_each));
        SmtResult answer = finder_.query({&lacks_one, 1}, false, kWorkPercent);
        const auto *solved = std::get_if<Solved>(&answer);
        return solved && add(solved->assignment);
    }

    // A candidate without some letter is quickly found if there is one, and a proof that there is none would
    // not change the verdict.
    static constexpr uint32_t kWorkPercent = 5;

    Finder &finder_;
    const Problem &problem_;
    Random &random_;
    size_t argument_;
    std::span<const Assignment> witnesses_;
    std::vector<uint32_t> hidden_; // The positions that the rule leaves open.
    size_t most_ = 0;              // How many of them may be pinned.
    LetterCounts common_{};        // What all candidates so far have at those positions.
    size_t total_ = SIZE_MAX;
};

// What a reader may take a text for.
struct Reading {
    const char *name;
    ByteSet characters;
    ByteSet others; // What else may stand between them.
};

constexpr ByteSet kLetters = ByteSet::range('a', 'z') | ByteSet::range('A', 'Z');
constexpr Reading kReadings[] = {{"a word", kLetters, ByteSet::all()},
                                 {"digits", ByteSet::range('0', '9'), kPrintable & ~kLetters}};
// A character with fewer values is pinned, as a byte is.
constexpr unsigned kValuesOfFreeCharacter = 3;

// How many of the reading's characters are in the set. A letter's two cases count once.
unsigned choices(const Reading &reading, const ByteSet &set) {
    ByteSet own = set & reading.characters;
    // The capitals lie in the low half of this word, and each small letter 32 bits above its capital.
    uint64_t letters = own.words[1];
    return std::popcount(own.words[0]) + std::popcount(static_cast<uint32_t>(letters | letters >> 32));
}

std::optional<Verdict> check_reading(Finder &finder, size_t argument, const Reading &reading) {
    const Guidance &guidance = finder.job.footprint.arguments[argument];
    size_t hidden = 0, pinned = 0;
    bool reading_matters = false;
    for (size_t at = 0; at < guidance.known.bytes.size(); at++) {
        const ByteSet &known = guidance.known.bytes[at];
        const ByteSet &left = finder.problem.cells[finder.problem.cell_of(argument, at)].bytes;
        if (known.size() == 1) continue;
        hidden++;
        unsigned count = choices(reading, left);
        if (count >= kValuesOfFreeCharacter) continue;
        if (count == 0 && (left & reading.others).empty()) return std::nullopt;
        bool as_byte = left.size() < std::min(known.size(), kValuesOfFreeCharacter);
        bool as_character = count > 0 && count < std::min(choices(reading, known), kValuesOfFreeCharacter);
        pinned += as_byte || as_character;
        reading_matters |= as_character && !as_byte;
    }
    double most = guidance.limits.max_pinned * static_cast<double>(hidden) + kPinnedAllowance;
    if (!reading_matters || static_cast<double>(pinned) <= most) return std::nullopt;
    std::string detail = "read as " + std::string(reading.name) + ", " + std::to_string(pinned) + " of " +
                         std::to_string(hidden) + " hidden characters are pinned";
    return Verdict::withheld(Reason::TooManyPinned, argument, detail, finder.sites_of(argument));
}

} // namespace

std::optional<Verdict> check_common_letters(Finder &finder, size_t argument,
                                            std::span<const Assignment> witnesses) {
    const Guidance &guidance = finder.job.footprint.arguments[argument];
    // An argument under a substitution table is judged when the call is checked again without the table.
    if (guidance.is_public || !is_bytes(finder.job.footprint.types[argument]) ||
        !guidance.known.members.empty())
        return std::nullopt;
    for (const Reading &reading : kReadings)
        if (std::optional<Verdict> refusal = check_reading(finder, argument, reading)) return refusal;
    if (std::optional<Verdict> refusal = CommonLetters(finder, argument, witnesses).run()) return refusal;
    return check_alphabets(finder, argument, witnesses.front());
}

} // namespace opr
