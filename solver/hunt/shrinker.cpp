#include "hunt/shrinker.hpp"

#include <algorithm>

#include "hunt/simpler.hpp"

namespace opr {
namespace {

// Shrinking can get stuck, so it starts from several finds.
constexpr size_t kStarts = 3;
// The limits of one start. Each run of a hang takes the whole step budget.
constexpr uint64_t kWork = 30'000'000, kWorkForHang = 500'000'000, kMostJudged = 12'000;
constexpr size_t kFirstBatch = 16, kGuesses = 3000;

} // namespace

Shrinker::Shrinker(Examiner &examiner, const Spaces &spaces, Random &random)
    : examiner_(examiner), spaces_(spaces), random_(random),
      mutator_(spaces, examiner.op.constants(), random) {}

bool Shrinker::is_spent() const { return examiner_.work() > last_work_ || examiner_.judged() > last_judged_; }

bool Shrinker::has_new_way(const Ways &ways) const {
    return !covered_ || !std::ranges::includes(*covered_, ways);
}

bool Shrinker::improve(Find &best, std::vector<Input> candidates) {
    std::vector<std::pair<Complexity, Input>> simpler;
    for (Input &input : candidates) {
        examiner_.charge(bytes_in(input) / sizeof(uint64_t));
        if (!contains(spaces_, input)) continue;
        if (Complexity complexity = complexity_of(spaces_, input); complexity < best.complexity)
            simpler.emplace_back(complexity, std::move(input));
    }
    std::sort(simpler.begin(), simpler.end());
    simpler.erase(std::unique(simpler.begin(), simpler.end()), simpler.end());

    size_t batch = examiner_.symptom.needs_oracle() ? kFirstBatch : 1;
    for (size_t at = 0; at < simpler.size(); at++) {
        const Input &input = simpler[at].second;
        if (!covered_ || has_new_way(examiner_.ways_of(input)))
            examiner_.suspect(input, examiner_.run(input));
        if (examiner_.suspects() < batch && at + 1 < simpler.size() && !is_spent()) continue;
        if (std::vector<Input> failing = examiner_.failing(); !failing.empty()) {
            best = {complexity_of(spaces_, failing.front()), failing.front(), {}};
            return true;
        }
        if (is_spent()) break;
        batch *= 2;
    }
    return false;
}

// Where failures are scattered, as errors of rounding are, no small step leads from one to another.
std::vector<Input> Shrinker::guesses_near(const Find &best) {
    mutator_.allow_wild(best.complexity.oddness > 0);
    std::vector<Input> steps = simpler_inputs(spaces_, best.input), guesses;
    size_t count = std::min<size_t>(kGuesses, kWork / kGuesses * 100 / (1 + bytes_in(best.input)));
    for (size_t made = 0; made < count; made++) {
        Input &guess = guesses.emplace_back(
            steps.empty() || random_.one_in(4) ? best.input : steps[random_.below(steps.size())]);
        if (random_.one_in(8) || !contains(spaces_, guess))
            mutator_.make(guess);
        else
            mutator_.change(guess);
    }
    return guesses;
}

Find Shrinker::shrink(Input input) {
    last_work_ = examiner_.work() + (examiner_.symptom.is_hang() ? kWorkForHang : kWork);
    last_judged_ = examiner_.judged() + kMostJudged;
    Find best{complexity_of(spaces_, input), std::move(input), {}};
    while (!is_spent())
        if (!improve(best, simpler_inputs(spaces_, best.input)) && !improve(best, guesses_near(best))) break;
    best.ways = examiner_.ways_of(best.input);
    return best;
}

std::vector<Input> Shrinker::choose(const std::vector<Find> &finds, size_t most) {
    auto is_simpler = [](const Find &a, const Find &b) { return a.complexity < b.complexity; };
    std::vector<Find> chosen;
    covered_.reset();
    while (chosen.size() < most) {
        std::vector<Find> shrunk;
        for (const Find &find : finds)
            if (shrunk.size() < std::min(kStarts, most) && has_new_way(find.ways))
                shrunk.push_back(shrink(find.input));
        if (shrunk.empty()) break;
        const Find &best = *std::ranges::min_element(shrunk, is_simpler);
        // An odd input beside an ordinary one is more often the oracle's mistake than a second bug.
        if (!chosen.empty() && chosen.front().complexity.oddness == 0 && best.complexity.oddness > 0) break;
        if (!covered_) covered_.emplace();
        covered_->insert(best.ways.begin(), best.ways.end());
        chosen.insert(std::ranges::upper_bound(chosen, best, is_simpler), best);
    }
    std::vector<Input> inputs;
    for (Find &find : chosen) inputs.push_back(std::move(find.input));
    return inputs;
}

} // namespace opr
