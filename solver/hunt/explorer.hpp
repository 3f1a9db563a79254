// Looks for inputs that show the symptom, in rounds that double in size.
//
// A round has up to four parts: mutation among ordinary values, mutation among all values, the negator,
// and the climber. Ordinary values go first and have a coverage of their own, because the failure that an
// owner met was most likely on such values, and an oracle is most likely to be right about them.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "hunt/complexity.hpp"
#include "hunt/negator.hpp"

namespace opr {

// A failing input.
struct Find {
    Complexity complexity;
    Input input;
    Ways ways;
};

class Explorer {
public:
    Explorer(Examiner &examiner, const Spaces &spaces, const Engines &engines, Random &random);

    // For each set of ways, the simplest input that was found. The simplest of all comes first. With an
    // effort of 2 there is one more round than usual, with 4 two more, and so on.
    std::vector<Find> explore(double effort);

private:
    void mutate(bool wild, uint64_t work);
    void negate(uint64_t work);
    void climb(uint64_t work);
    // Returns whether the input did something new.
    bool attempt(const Input &input, bool must_judge);
    bool deserves_judging(const Input &input, uint64_t signature, bool is_new);
    void collect();
    bool has_ordinary_find() const;

    Examiner &examiner_;
    const Spaces &spaces_;
    Random &random_;
    Mutator mutator_;
    Negator negator_;
    Coverage ordinary_, wild_;
    uint64_t step_budget_ = 0, most_judged_ = 0;
    std::unordered_set<size_t> judged_inputs_;
    std::unordered_map<uint64_t, unsigned> judged_by_signature_;
    std::map<Ways, Find> finds_;
};

} // namespace opr
