#include "worker/plausible.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/unary.hpp"
#include "worker/evidence.hpp"
#include "worker/number_line.hpp"

namespace opr {
namespace {

// Whatever the path, the values up to these sizes are plausible.
constexpr Size kEverydayNumber = 100, kEverydayDays = 18'262;
// Beyond them, those up to this many times the smallest candidate are.
constexpr Size kReach = 2;
// How closely the solver must bound the smallest candidate. Guesses go closer, so that one query mostly does.
constexpr Size kProvedWithin = 1.1L, kGuessedWithin = 1.02L;
constexpr uint32_t kPercentForSmaller = 10;

constexpr uint64_t kGuessesAtSmaller = 16, kGuessesBeforeSolver = 256, kFirstGuesses = 32;
// Without a solver, the guesses and the scan of the smallest values go on for this much work.
constexpr uint64_t kUnaidedWork = 4'000'000, kMostUnaidedGuesses = 2048, kMostScanned = 20'001;

// Beside a long text, drawing the other arguments afresh takes too long.
constexpr size_t kFewCells = 256;
constexpr size_t kFewConstraints = 8;
constexpr int kWitnessesForPeriod = 6;

// A number with a fraction must have this many whole parts, if the rule and the domain leave it a wide range.
constexpr uint32_t kWholesOfFreeNumber = 3;
constexpr Size kWideRange = 10;

enum class Search { Found, Refuted, Undecided };
// What may supply the plausible candidates. With fresh guesses, the witnesses so far do not count either.
enum class Means { FreshGuesses, Guesses, Solver };
// How the other arguments of a witness start out when this one is given a new value.
enum class Others { Shifted, Scaled, Extreme, Fresh, Kept };

class PlausibleCheck {
public:
    PlausibleCheck(Finder &finder, size_t argument, std::span<const Assignment> witnesses)
        : finder_(finder), problem_(finder.problem), random_(finder.job.random), argument_(argument),
          at_(problem_.cell_of(argument, 0)), cell_(problem_.cells[at_]), line_{cell_.type, cell_.scale},
          finite_(cell_.ranks & Ranks::finite(cell_.type)),
          everyday_(line_.unit() * (is_moment(cell_.type) ? kEverydayDays : kEverydayNumber)) {
        for (const Assignment &witness : witnesses) note(witness);
    }

    std::optional<Verdict> run() {
        if (witnesses_.empty()) return std::nullopt;
        // The cell's set bounds the smallest candidate from below, and that is enough for most paths.
        Size bound = std::max(everyday_ / kReach, line_.smallest_size(finite_));
        if ((cell_.ranks - line_.up_to(kReach * bound)).empty()) return std::nullopt;
        if (collect(kReach * bound, kFirstGuesses, Means::Guesses) == Search::Found) return std::nullopt;

        guess_smaller(bound);
        std::optional<Size> proved = scan_proves_smallest() ? smallest_ : prove_smallest(bound);
        // If no solver can rule out smaller candidates, then guesses alone must find enough. That shows the
        // candidates to be so common that the guesses at smaller ones would have met them too.
        if (!proved) scan_smallest_values();
        Size largest = std::max(everyday_, kReach * proved.value_or(smallest_));
        Search search = proved ? collect(largest, finder_.blind() ? unaided_guesses() : kGuessesBeforeSolver,
                                         Means::Solver)
                               : collect(largest, unaided_guesses(), Means::FreshGuesses);
        if (search == Search::Found) return std::nullopt;
        std::string detail = search == Search::Refuted
                                 ? "among plausible values, " + evidence_->explain()
                                 : "too few candidates were found among plausible values";
        return Verdict::withheld(Reason::TooFewPlausible, argument_, detail, finder_.sites_of(argument_));
    }

    // The many fractions of 47 do not hide a count that is stored as 47.0. This looks among the values that
    // run() took for plausible, or among all if it had no need to choose.
    std::optional<Verdict> check_whole_part() {
        if (witnesses_.empty() || !may_hide_a_count()) return std::nullopt;
        const Limits &limits = finder_.job.footprint.arguments[argument_].limits;
        Ranks wanted = evidence_ ? plausible_ & finite_ : finite_;
        for (uint32_t wholes = 0; wholes < std::min(kWholesOfFreeNumber, limits.min_candidates); wholes++) {
            // Rates and other small quantities are below 1 by their nature.
            if (smallest_ < line_.unit()) return std::nullopt;
            std::optional<Wide> found = candidate_among(wanted);
            if (!found)
                return Verdict::withheld(
                    Reason::TooFewCandidates, argument_,
                    "the candidates that were found differ in little but their fractions",
                    finder_.sites_of(argument_));
            wanted = wanted - with_whole_part_of(*found);
        }
        return std::nullopt;
    }

private:
    bool may_hide_a_count() const {
        const Domain &known = finder_.job.footprint.arguments[argument_].known;
        Ranks range = Ranks(known.low, known.high) & Ranks::finite(cell_.type);
        return !range.empty() &&
               line_.position(range.highest()) - line_.position(range.lowest()) >= kWideRange * line_.unit();
    }

    std::optional<Wide> candidate_among(const Ranks &wanted) {
        for (const Assignment &witness : witnesses_)
            if (wanted.has(witness[at_])) return witness[at_];
        if (guess(wanted, kGuessesBeforeSolver) || settle(wanted, kFullWorkPercent) == Search::Found)
            return witnesses_.back()[at_];
        return std::nullopt;
    }

    // Of either sign.
    Ranks with_whole_part_of(Wide rank) const {
        Size whole = std::floor(line_.size_of(rank) / line_.unit()) * line_.unit(),
             next = whole + line_.unit();
        return Ranks(rank, rank) | Ranks(line_.rank_at(whole), line_.rank_at(next) - 1) |
               Ranks(line_.rank_at(-next) + 1, line_.rank_at(-whole));
    }

    // Takes an assignment that was run natively.
    void note(const Assignment &witness) {
        Wide rank = witness[at_];
        if (!finite_.has(rank)) return;
        smallest_ = std::min(smallest_, line_.size_of(rank));
        witnesses_.push_back(witness);
        count(rank);
    }

    void count(Wide rank) {
        if (evidence_ && plausible_.has(rank)) evidence_->add(from_rank(cell_.type, rank, cell_.scale));
    }

    uint64_t unaided_guesses() const {
        return std::min(kMostUnaidedGuesses, finder_.runs_allowed(kUnaidedWork));
    }

    const Assignment &any_witness() { return witnesses_[random_.below(witnesses_.size())]; }

    bool try_value(Wide value) {
        Assignment assignment = random_.one_in(2) ? witnesses_.back() : any_witness();
        auto others = static_cast<Others>(random_.below(static_cast<uint64_t>(Others::Kept) + 1));
        if (others == Others::Shifted) shift_like_cells(value, assignment);
        if (others == Others::Scaled) scale_like_cells(value, assignment);
        if (others == Others::Extreme) push_numbers_outward(assignment);
        if (others == Others::Fresh && assignment.size() < kFewCells) assignment = finder_.unset();
        assignment[at_] = value;
        // A search for the other arguments is slow on a long path, so there it is seldom made.
        bool searches = others == Others::Fresh || problem_.left_over.size() <= kFewConstraints;
        if (!(searches ? finder_.repair(Style::Readable, assignment, {at_}) : finder_.confirm(assignment)))
            return false;
        note(assignment);
        return true;
    }

    void shift_like_cells(Wide value, Assignment &assignment) const {
        Bits step = static_cast<Bits>(value) - static_cast<Bits>(assignment[at_]);
        for (size_t other = 0; other < assignment.size(); other++) {
            auto moved = static_cast<Wide>(static_cast<Bits>(assignment[other]) + step);
            const Cell &cell = problem_.cells[other];
            if (cell.type == cell_.type && cell.has(moved)) assignment[other] = moved;
        }
    }

    // Numbers in the same ratio take the same steps in Euclid's algorithm.
    void scale_like_cells(Wide value, Assignment &assignment) const {
        if (line_.position(assignment[at_]) == 0) return;
        Size factor = line_.position(value) / line_.position(assignment[at_]);
        for (size_t other = 0; other < assignment.size(); other++) {
            const Cell &cell = problem_.cells[other];
            if (cell.type != cell_.type || !Ranks::finite(cell.type).has(assignment[other])) continue;
            if (Wide moved = line_.rank_at(factor * line_.position(assignment[other])); cell.has(moved))
                assignment[other] = moved;
        }
    }

    // A small value overflows only with a partner near the type's limit.
    void push_numbers_outward(Assignment &assignment) const {
        for (size_t other = 0; other < assignment.size(); other++) {
            const Cell &cell = problem_.cells[other];
            Ranks finite = cell.is_byte() ? Ranks() : cell.ranks & Ranks::finite(cell.type);
            if (!finite.empty())
                assignment[other] = assignment[other] < 0 ? finite.lowest() : finite.highest();
        }
    }

    // A path that looks at the last digits or bits repeats itself. So this moves a guess to a whole number of
    // periods from a witness, where the period is what the distances to a few other witnesses have in common.
    Wide in_step(Wide value) {
        Wide anchor = any_witness()[at_];
        auto distance_to = [&](Wide rank) {
            return static_cast<Bits>(std::max(rank, anchor)) - static_cast<Bits>(std::min(rank, anchor));
        };
        Bits period = 0;
        for (int others = 0; others < kWitnessesForPeriod; others++)
            for (Bits rest = distance_to(any_witness()[at_]); rest != 0;)
                period = std::exchange(rest, period % rest);
        if (period == 0) return value;
        Bits beyond = distance_to(value) % period;
        if (value < anchor) beyond = (period - beyond) % period;
        return static_cast<Wide>(static_cast<Bits>(value) - beyond);
    }

    // Looks for a candidate among `wanted`, and tries every one of them if they are few.
    bool guess(const Ranks &wanted, uint64_t guesses) {
        if (wanted.empty()) return false;
        if (finder_.blind()) guesses = std::min(guesses, finder_.runs_allowed(kUnaidedWork));
        if (Bits size = wanted.size(); size <= guesses) {
            Bits start = random_.up_to(size - 1);
            for (Bits step = 0; step < size; step++)
                if (try_value(wanted.nth((start + step) % size))) return true;
            return false;
        }
        NumberGuesser guesser(cell_.type, cell_.scale, wanted, random_);
        for (uint64_t tried = 0; tried < guesses; tried++) {
            Number near{cell_.type, cell_.scale, any_witness()[at_]};
            Wide value = tried % 3 == 0   ? wanted.any(random_)
                         : tried % 3 == 1 ? guesser.ordinary()
                                          : guesser.wild({&near, 1});
            if (Wide stepped = tried % 2 == 0 ? in_step(value) : value; wanted.has(stepped)) value = stepped;
            if (try_value(value)) return true;
        }
        return false;
    }

    // Runs many of the wanted values, and asks SMT if that settles nothing.
    Search settle(const Ranks &wanted, uint32_t work_percent) {
        Guesses::Swept swept =
            finder_.guesses.sweep(at_, wanted, witnesses_.back(), [&](const Assignment &witness) {
                note(witness);
                return true;
            });
        if (swept == Guesses::Swept::Enough) return Search::Found;
        return swept == Guesses::Swept::Exhausted ? Search::Refuted : ask_solver(wanted, work_percent);
    }

    Search ask_solver(const Ranks &wanted, uint32_t work_percent) {
        Terms &terms = problem_.terms;
        Term among = is_among(terms, cell_.type, problem_.variables.term(terms, cell_.variable), wanted);
        SmtResult answer = finder_.query({&among, 1}, false, work_percent);
        if (const auto *solved = std::get_if<Solved>(&answer)) {
            note(solved->assignment);
            return wanted.has(solved->assignment[at_]) ? Search::Found : Search::Undecided;
        }
        return std::holds_alternative<Impossible>(answer) ? Search::Refuted : Search::Undecided;
    }

    // Gathers candidates up to this size until they meet the limits.
    Search collect(Size largest, uint64_t guesses, Means means) {
        start_evidence(line_.up_to(largest));
        Ranks spent;
        for (const Assignment &witness : witnesses_)
            if (means == Means::FreshGuesses)
                spent = spent | Ranks(witness[at_], witness[at_]);
            else
                count(witness[at_]);
        while (evidence_->lacking()) {
            Ranks wanted = (evidence_->wanted() & plausible_ & finite_) - spent;
            if (wanted.empty()) return spent.empty() ? Search::Refuted : Search::Undecided;
            if (guess(wanted, guesses)) continue;
            // Each of so few values was tried.
            if (wanted.size() <= std::min(guesses, unaided_guesses()) && finder_.is_only_unknown(at_) &&
                spent.empty())
                return Search::Refuted;
            Search search = means == Means::Solver ? settle(wanted, kFullWorkPercent) : Search::Undecided;
            if (search != Search::Found) return search;
        }
        return Search::Found;
    }

    // There are only so many plausible values, so no more is asked of them than the default limits.
    void start_evidence(const Ranks &plausible) {
        const Guidance &whole = finder_.job.footprint.arguments[argument_];
        Domain hull;
        hull.low = plausible.lowest();
        hull.high = plausible.highest();
        hull.scale = cell_.scale;
        plausible_ = plausible;
        guidance_.known = whole.known;
        guidance_.known.intersect(cell_.type, hull);
        guidance_.limits.min_candidates = std::min(whole.limits.min_candidates, Limits().min_candidates);
        guidance_.limits.min_span = std::min(whole.limits.min_span, Limits().min_span);
        evidence_.emplace(cell_.type, guidance_);
    }

    // Halves the ratio between the smallest candidate so far and a size below which the guesses found none.
    void guess_smaller(Size bound) {
        while (smallest_ > bound * kGuessedWithin) {
            Size middle = std::sqrt(bound * smallest_);
            if (!guess((finite_ & line_.up_to(middle)) - line_.up_to(bound), kGuessesAtSmaller))
                bound = middle;
        }
    }

    // Raises a lower bound on the smallest candidate's size until it is close. Nothing if the solver gives
    // up.
    std::optional<Size> prove_smallest(Size bound) {
        for (bool first = true; smallest_ > bound * kProvedWithin; first = false) {
            Size middle = first ? smallest_ / kProvedWithin : std::sqrt(bound * smallest_);
            Ranks smaller = finite_ & line_.up_to(middle);
            // Where partners are needed, no number of runs is a proof.
            Search search = finder_.is_only_unknown(at_) ? settle(smaller, kPercentForSmaller)
                                                         : ask_solver(smaller, kPercentForSmaller);
            if (search == Search::Undecided) return std::nullopt;
            if (search == Search::Refuted && first) return middle;
            if (search == Search::Refuted) bound = middle;
        }
        return bound;
    }

    // A whole number that is the call's only unknown needs no solver, if all smaller values can be tried.
    bool scan_proves_smallest() {
        if (is_float(cell_.type) || line_.unit() != 1 || !finder_.is_only_unknown(at_) ||
            2 * smallest_ > static_cast<Size>(values_to_scan()))
            return false;
        scan_smallest_values();
        return true;
    }

    uint64_t values_to_scan() const { return std::min(kMostScanned, finder_.runs_allowed(kUnaidedWork)); }

    // Tries 0, 1, -1, 2 and so on, as a reader would.
    void scan_smallest_values() {
        Assignment assignment = witnesses_.front();
        for (uint64_t tried = 0; tried < values_to_scan(); tried++) {
            auto distance = static_cast<Wide>((tried + 1) / 2);
            Wide steps = tried % 2 ? distance : -distance;
            Size size = static_cast<Size>(distance) * line_.unit();
            if (size >= smallest_) return;
            assignment[at_] = line_.rank_at(static_cast<Size>(steps) * line_.unit());
            if (finite_.has(assignment[at_]) && finder_.confirm(assignment)) return note(assignment);
        }
    }

    Finder &finder_;
    const Problem &problem_;
    Random &random_;
    size_t argument_;
    uint32_t at_;
    const Cell &cell_;
    NumberLine line_;
    Ranks finite_; // The finite values of the cell's set.
    Size everyday_;

    std::vector<Assignment> witnesses_; // Those in which the argument is finite.
    Size smallest_ = HUGE_VALL;
    // The values that count at present, and the candidates among them.
    Ranks plausible_;
    Guidance guidance_;
    std::optional<Evidence> evidence_;
};

} // namespace

std::optional<Verdict> check_plausible(Finder &finder, size_t argument,
                                       std::span<const Assignment> witnesses) {
    const Guidance &guidance = finder.job.footprint.arguments[argument];
    Type type = finder.job.footprint.types[argument];
    bool is_listed = guidance.listing != Listing::None || !guidance.known.members.empty();
    if (guidance.is_public || is_listed || is_bytes(type) || is_truth(type) || is_order(type))
        return std::nullopt;
    bool has_fraction = is_float(type) || (is_decimal(type) && guidance.known.scale > 0);
    if (guidance.is_bounded && !has_fraction) return std::nullopt;
    PlausibleCheck check(finder, argument, witnesses);
    if (std::optional<Verdict> refusal = guidance.is_bounded ? std::nullopt : check.run()) return refusal;
    return has_fraction ? check.check_whole_part() : std::nullopt;
}

} // namespace opr
