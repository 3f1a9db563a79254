// Guesses that are judged by running the operator, with no look at the constraints that are left over.
//
// A run takes well under a microsecond, and an SMT query takes milliseconds at best. So where one date in a
// thousand takes a path through `/` and `%`, trying every date of a century is the quicker way to find them.
// Every guess is made from the footprint's seed and the cells' sets.
#pragma once

#include <functional>

#include "search/problem.hpp"

namespace opr {

class Finder;

class Guesses {
public:
    explicit Guesses(Finder &finder) : finder_(finder) {}

    // Like the finder's methods, these four return true only for an assignment that has been run natively.

    // Guesses all arguments at once, at most `runs` times. The texts go through the shapes in order, and then
    // take them at random.
    bool find(uint64_t runs, Assignment &assignment);
    // Sweeps a number that is the call's only unknown.
    bool find_lone_number(Assignment &assignment);
    // One more guess with the shapes that find() succeeded with.
    bool find_similar(Assignment &assignment);
    // Changes a byte to a lookalike wherever it stands, or else every byte. One run can so move all the
    // spaces of a padded number, and texts that were equal stay equal.
    bool substitute(Assignment &assignment, std::optional<uint8_t> only);

    bool have_found() const { return have_found_; }

    enum class Swept {
        Enough,    // `is_enough` said so.
        Exhausted, // Every input with a wanted value was run.
        GaveUp,
    };
    // Gives the number in `cell` many of the `wanted` values, the plausible ones first. The other cells start
    // as in `base`. Each input that takes the path is passed to `is_enough`.
    Swept sweep(uint32_t cell, const Ranks &wanted, Assignment base,
                const std::function<bool(const Assignment &)> &is_enough);

private:
    void guess_argument(size_t argument, bool is_wild, Assignment &assignment);
    bool guess_all(bool is_wild, Assignment &assignment);

    Finder &finder_;
    std::array<size_t, OPR_MAX_ARGUMENTS> shapes_{};
    bool have_found_ = false;
    // The cells for which a whole sweep found nothing. Their path is too rare for another to be worth it.
    std::vector<uint32_t> barren_;
};

} // namespace opr
