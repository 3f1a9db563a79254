// Makes failing inputs as simple as it can, and picks those that become a symptom's stand-ins.
#pragma once

#include "hunt/explorer.hpp"

namespace opr {

class Shrinker {
public:
    Shrinker(Examiner &examiner, const Spaces &spaces, Random &random);

    // Up to `most` failing inputs, the simplest first. Each takes some branch in a way that none before it
    // does.
    std::vector<Input> choose(const std::vector<Find> &finds, size_t most);

private:
    Find shrink(Input input);
    // Replaces `best` by the simplest of the candidates that still fails, if one is simpler.
    bool improve(Find &best, std::vector<Input> candidates);
    std::vector<Input> guesses_near(const Find &best);
    bool has_new_way(const Ways &ways) const;
    bool is_spent() const;

    Examiner &examiner_;
    const Spaces &spaces_;
    Random &random_;
    Mutator mutator_;
    std::optional<Ways> covered_; // By the inputs that have been chosen, once there is one.
    uint64_t last_work_ = 0, last_judged_ = 0;
};

} // namespace opr
