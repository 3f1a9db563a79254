// All the pieces of a tracer around one small operator, with rules and a solver that a test controls.
//
// The operator is `is_at_least(int4 value, int4 least)`. It has one branch, and overflows if `value` is
// negative.
#pragma once

#include <deque>
#include <functional>

#include "tracer/fallbacks.hpp"
#include "tracer/value_samples.hpp"

namespace opr::tracer_test {

Bytes int4(int value);

// The specification of a column whose rule is the first of `levels`, and whose fallbacks are the others.
// A level is "hide", "public", or "constant", which always shows kShownConstant.
Bytes rule_of(const std::vector<std::string> &levels, const std::vector<int> &allowed = {});
constexpr int kShownConstant = 5;

class ListedRules final : public RuleSource {
public:
    // By label. A column that is not listed is hidden.
    std::map<std::string, Bytes, std::less<>> rules{{"constant", rule_of({"public"})}};
    std::vector<std::string> asked;

    ColumnChoice choose(Type type, View label) override;
    Bytes run_custom_rule(View) override { throw BadInput("no test has a custom rule"); }
};

// Tries each value from -1 to 99 as the first argument. The second must be public.
class TryingSolver final : public Solvers {
public:
    explicit TryingSolver(const Verifier &verifier) : verifier_(verifier) {}
    Bytes solve(std::vector<Bytes> batches) override;

    // If set, it gives the verdict in the solver's place. Nothing stands for a solver that died.
    std::function<std::optional<Verdict>(const Footprint &)> override_verdict;
    Verdict honest_verdict(const Footprint &footprint) const;
    // The size of each batch so far, and every footprint in them.
    std::vector<size_t> batch_sizes;
    std::vector<Bytes> footprints;

private:
    const Verifier &verifier_;
};

Verdict release_of(int value, int least);

struct TracerRig {
    explicit TracerRig(Selection selected = {}, unsigned workers = 1);

    // Compares a value from the column `label` with a public constant.
    SecretCall call(View label, int value, int least);
    // The group in which the call ends after all its fallbacks.
    CallGroup &resolve(const SecretCall &call);

    const Key key{Bytes(32, 'k')};
    const Verifier verifier;
    const Selection selection;
    ListedRules rules;
    TryingSolver solver{verifier};
    Columns columns{rules, key};
    VerdictStore verdicts;
    CallGroups groups{verifier, verdicts, selection};
    ValueSamples samples{key};
    std::deque<Bytes> secrets;
};

} // namespace opr::tracer_test
