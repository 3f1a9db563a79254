#include "worker/relation.hpp"

#include <algorithm>

#include "search/readable.hpp"
#include "search/unary.hpp"
#include "worker/number_line.hpp"

namespace opr {
namespace {

// Two values are too few: they may lie on either side of the other argument, or be a letter's two cases.
constexpr unsigned kValuesOfFreeArgument = 3;
// Numbers lie well apart at this many wholes or days, or else at this share of what the witnesses span.
constexpr Size kUnitsApart = 5, kShareApart = 1.0L / 8;
// A date or a timestamp must move within 50 years. No reader would take it for one that is centuries away.
constexpr Size kPlausibleDays = 18'262;
constexpr uint64_t kBases = 8, kGuessesAtBase = 12;
// A run on a long text is slow, so it gets fewer.
constexpr size_t kCellsOfLongCall = 4096;
constexpr uint64_t kBasesOfLongCall = 1, kGuessesOfLongCall = 4;
constexpr uint32_t kWorkPercent = 10;

class RelationSearch {
public:
    RelationSearch(Finder &finder, size_t argument, std::span<const Assignment> witnesses)
        : finder_(finder), problem_(finder.problem), random_(finder.job.random), argument_(argument),
          witnesses_(witnesses), is_held_(problem_.cells.size()) {
        for (size_t other = 0; other < problem_.domains.size(); other++)
            for (size_t at = 0; other != argument && at < problem_.variables.count(other); at++)
                is_held_[problem_.cell_of(other, at)] = true;
        for (size_t at = 0; at < problem_.variables.count(argument); at++) {
            uint32_t cell = problem_.cell_of(argument, at);
            if (problem_.cells[cell].size() == 1) continue;
            is_open_ = true;
            if (!is_held_[cell]) own_.push_back(cell);
        }
    }

    Relation run() {
        if (!is_open_) return Relation::None;
        bool is_text = is_bytes(problem_.variables.types[argument_]);
        for (uint64_t base = 0; base < (is_long() ? kBasesOfLongCall : kBases) && !own_.empty(); base++) {
            const Assignment &witness = witnesses_[base % witnesses_.size()];
            if (is_text ? byte_moves(witness) : number_moves(witness, false)) return Relation::None;
        }
        if (is_plain_equality()) return Relation::Equality;
        bool is_free = !is_text && !own_.empty() && number_moves(witnesses_.front(), true);
        return is_free ? Relation::None : Relation::Exact;
    }

private:
    bool is_long() const { return problem_.cells.size() > kCellsOfLongCall; }

    // Whether some byte takes enough values. The text's other bytes may follow it, as a check digit must.
    bool byte_moves(const Assignment &witness) {
        auto is_alone = [&](uint32_t cell) { return !problem_.cells[cell].entangled; };
        auto alone = std::find_if(own_.rbegin(), own_.rend(), is_alone);
        uint32_t at =
            alone != own_.rend() && &witness == witnesses_.data() ? *alone : own_[random_.below(own_.size())];
        ByteSet untried = problem_.cells[at].bytes;
        unsigned lacking = std::min(kValuesOfFreeArgument, untried.size()) - 1;
        untried.remove(static_cast<uint8_t>(witness[at]));
        const Domain &known = *problem_.domains[argument_];
        bool must_follow = known.luhn || !known.formula.empty();
        uint64_t guesses = is_long() ? kGuessesOfLongCall : kGuessesAtBase;
        for (uint64_t tried = 0; tried < guesses && lacking > 0 && !untried.empty(); tried++) {
            Assignment moved = witness;
            moved[at] = any_of(tried % 2 ? plainest(untried) : untried, random_);
            untried.remove(static_cast<uint8_t>(moved[at]));
            lacking -=
                must_follow ? finder_.repair(Style::Readable, moved, held_and(at)) : finder_.confirm(moved);
        }
        return lacking == 0;
    }

    std::vector<uint32_t> held_and(uint32_t own) const {
        std::vector<uint32_t> cells;
        for (uint32_t cell = 0; cell < is_held_.size(); cell++)
            if (is_held_[cell] || cell == own) cells.push_back(cell);
        return cells;
    }

    Size distance_apart(const NumberLine &line) const {
        Size low = HUGE_VALL, high = -HUGE_VALL;
        for (const Assignment &witness : witnesses_) {
            Size position = line.position(witness[own_.front()]);
            low = std::fmin(low, position);
            high = std::fmax(high, position);
        }
        return low < high ? std::min(kUnitsApart * line.unit(), kShareApart * (high - low)) : 0;
    }

    bool number_moves(const Assignment &witness, bool with_solver) {
        uint32_t at = own_.front();
        const Cell &cell = problem_.cells[at];
        NumberLine line{cell.type, cell.scale};
        Size apart = distance_apart(line);
        Ranks wanted = cell.ranks - line.around(witness[at], apart);
        if (is_moment(cell.type) && Ranks::finite(cell.type).has(witness[at]))
            wanted = wanted & line.around(witness[at], kPlausibleDays * line.unit());
        for (unsigned values = 1; values < kValuesOfFreeArgument && !wanted.empty(); values++) {
            std::optional<Wide> moved =
                with_solver ? solve_number(witness, wanted) : guess_number(witness, wanted);
            if (!moved) return false;
            wanted = wanted - line.around(*moved, apart);
        }
        return true;
    }

    std::optional<Wide> guess_number(Assignment moved, const Ranks &wanted) {
        uint32_t at = own_.front();
        const Cell &cell = problem_.cells[at];
        NumberGuesser guesser(cell.type, cell.scale, wanted, random_);
        Number own{cell.type, cell.scale, moved[at]};
        for (uint64_t tried = 0; tried < kGuessesAtBase; tried++) {
            moved[at] = tried % 3 == 0 ? guesser.ordinary() : guesser.wild({&own, 1});
            if (wanted.has(moved[at]) && finder_.confirm(moved)) return moved[at];
        }
        return std::nullopt;
    }

    std::optional<Wide> solve_number(const Assignment &witness, const Ranks &wanted) {
        Terms &terms = problem_.terms;
        const Cell &cell = problem_.cells[own_.front()];
        StandIn spelled;
        problem_.spell(witness, spelled);
        std::vector<Term> conditions{
            is_among(terms, cell.type, problem_.variables.term(terms, cell.variable), wanted)};
        for (size_t other = 0; other < spelled.values.size(); other++)
            if (other != argument_) conditions.push_back(problem_.is_value(other, spelled.values[other]));
        SmtResult answer = finder_.query(conditions, false, kWorkPercent);
        const auto *solved = std::get_if<Solved>(&answer);
        return solved ? std::optional(solved->assignment[own_.front()]) : std::nullopt;
    }

    bool equals(size_t other, const Assignment &witness) const {
        const Variables &variables = problem_.variables;
        if (is_bytes(variables.types[other]) != is_bytes(variables.types[argument_]) ||
            variables.count(other) != variables.count(argument_))
            return false;
        for (size_t at = 0; at < variables.count(other); at++) {
            uint32_t mine = problem_.cell_of(argument_, at), theirs = problem_.cell_of(other, at);
            if (mine != theirs && !same_quantity(mine, theirs, witness)) return false;
        }
        return true;
    }

    // 1.50 equals 1.5, and a date equals its midnight.
    bool same_quantity(uint32_t one, uint32_t other, const Assignment &witness) const {
        auto quantity = [&](uint32_t at) {
            const Cell &cell = problem_.cells[at];
            NumberLine line{cell.type, cell.scale};
            return line.position(witness[at]) / line.unit();
        };
        constexpr Size kRounding = 1e-18L;
        Size a = quantity(one), b = quantity(other);
        return a == b || (std::isnan(a) && std::isnan(b)) || std::fabs(a - b) <= kRounding * std::fabs(a);
    }

    // Only a plaintext result has shown the database that two values are equal.
    bool is_plain_equality() const {
        const Job &job = finder_.job;
        if (!is_plain_result(
                static_cast<Type>(job.state.verifier.pack().operators()[job.footprint.op].result)))
            return false;
        for (size_t other = 0; other < problem_.domains.size(); other++)
            if (other != argument_ &&
                std::ranges::all_of(witnesses_, [&](const Assignment &each) { return equals(other, each); }))
                return true;
        return false;
    }

    Finder &finder_;
    const Problem &problem_;
    Random &random_;
    size_t argument_;
    std::span<const Assignment> witnesses_;
    std::vector<bool> is_held_; // For each cell, whether another argument has it.
    bool is_open_ = false;      // Whether any of the argument's cells has a choice of values.
    std::vector<uint32_t> own_; // Those of them that are not held.
};

} // namespace

Relation find_relation(Finder &finder, size_t argument, std::span<const Assignment> witnesses) {
    const std::vector<Guidance> &arguments = finder.job.footprint.arguments;
    const Problem &problem = finder.problem;
    const Guidance &guidance = arguments[argument];
    // An argument under a substitution table is judged when the call is checked again without the table.
    if (guidance.is_public || !guidance.known.members.empty() ||
        std::ranges::count(arguments, false, &Guidance::is_public) < 2)
        return Relation::None;
    // Where nothing would be refused, the constraints' word that no two cells have to do with each other will
    // do.
    bool are_apart =
        !finder.blind() && problem.left_over.empty() && problem.cells.size() == problem.variables.size();
    if (are_apart && guidance.limits.max_relation == Relation::Exact) return Relation::None;
    return RelationSearch(finder, argument, witnesses).run();
}

} // namespace opr
