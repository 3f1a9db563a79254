#include "hunt/climber.hpp"

#include <cmath>

#include "hunt/mutator.hpp"

namespace opr {
namespace {

constexpr unsigned kMostSteps = 1500;
// A step that helps is made longer. One that does not is turned round and made shorter.
constexpr double kLonger = 2, kShorter = -0.5;
// Below this a step changes nothing, so it starts again at a random size, up to 2^kLargestRestart.
constexpr double kSmallestStep = 1e-14;
constexpr int kLargestRestart = 8, kRestartSizes = 48;

} // namespace

void climb_from(Input input, const Spaces &spaces, const Distance &distance, Random &random) {
    std::vector<size_t> numbers;
    for (size_t at = 0; at < spaces.size(); at++)
        if (!is_bytes(spaces[at].type) && !spaces[at].only()) numbers.push_back(at);
    std::optional<uint64_t> best = distance(input);
    std::vector<double> steps(input.size(), 1);
    for (unsigned taken = 0; best && !numbers.empty() && taken < kMostSteps; taken++) {
        size_t at = numbers[random.below(numbers.size())];
        if (std::fabs(steps[at]) < kSmallestStep)
            steps[at] = std::ldexp(random.fraction() - 0.5,
                                   kLargestRestart - static_cast<int>(random.below(kRestartSizes)));
        Input moved = input;
        moved[at] = moved_number(spaces[at].type, input[at], steps[at]);
        std::optional<uint64_t> now = distance(moved);
        bool is_no_worse = now && *now <= *best;
        steps[at] *= is_no_worse ? kLonger : kShorter;
        if (!is_no_worse) continue;
        best = now;
        input = std::move(moved);
    }
}

} // namespace opr
