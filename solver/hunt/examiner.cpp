#include "hunt/examiner.hpp"

#include <cmath>
#include <utility>

#include "rules/numbers.hpp"
#include "verifier/large_sizes.hpp"

namespace opr {
namespace {

// Making an input and entering the operator cost about as much as this many decisions.
constexpr uint64_t kWorkOfRun = 100;
// A huge block may never be touched, so its price has a limit, which leaves work for shrinking it.
constexpr uint64_t kBytesPerWork = 16, kMostWorkOfSizes = 1'000'000;
// An oracle takes about as long over this many bytes as over one small call.
constexpr uint64_t kBytesPerJudgement = 256;
constexpr size_t kMostSetAside = 1024;

bool is_slight(Type type, View result, View expected) {
    if (is_decimal(type)) return rules::canonical(type, result) == rules::canonical(type, expected);
    if (!is_float(type)) return false;
    double one = float_value(type, rank_of(type, result)), other = float_value(type, rank_of(type, expected));
    double tolerance = type == OPR_FLOAT4 ? 1e-6 : 1e-12;
    return std::isfinite(one) && std::fabs(one - other) <= tolerance * std::fabs(one);
}

class WayCollector final : public Watcher {
public:
    explicit WayCollector(const std::set<uint32_t> &branches) : branches_(branches) {}

    void decision(uint32_t site, uint64_t value) override {
        // A loop takes the same few ways millions of times, and a lookup in the sets is slow.
        std::pair<uint32_t, uint64_t> way{site, value},
            &latest = recent_[(2 * site + value) % recent_.size()];
        if (latest == way) return;
        latest = way;
        if (branches_.contains(site)) ways.insert(way);
    }
    void integers(uint32_t, int64_t, int64_t) override {}
    void floats(uint32_t, double, double) override {}

    Ways ways;

private:
    const std::set<uint32_t> &branches_;
    std::vector<std::pair<uint32_t, uint64_t>> recent_{128, {OPR_NO_SITE, 0}};
};

uint64_t work_of_sizes(const Input &input, const Trace &trace) {
    return std::min(large_sizes(trace.path, bytes_in(input)) / kBytesPerWork, kMostWorkOfSizes);
}

} // namespace

size_t bytes_in(const Input &input) {
    size_t bytes = 0;
    for (const Bytes &value : input) bytes += value.size();
    return bytes;
}

Examiner::Examiner(const WatchedOperator &watched, Symptom hunted, SiteRoles roles, AskOracle ask)
    : op(watched), symptom(hunted), sites(std::move(roles)), ask_(std::move(ask)) {}

Trace Examiner::run(const Input &input, Watcher *watcher, std::optional<uint64_t> budget) {
    Trace trace = op.call(input, budget.value_or(op.step_budget()), watcher);
    work_ +=
        kWorkOfRun + trace.path.decisions + trace.path.pins.size() + bytes_in(input) + trace.result.size();
    // The explorer's watcher counts sizes itself, and more exactly.
    if (!watcher) work_ += work_of_sizes(input, trace);
    return trace;
}

Ways Examiner::ways_of(const Input &input) {
    WayCollector collector(sites.branches);
    Trace trace = run(input, &collector);
    work_ += work_of_sizes(input, trace);
    return std::move(collector.ways);
}

void Examiner::suspect(const Input &input, const Trace &trace) {
    if (symptom.fits(trace.outcome)) suspects_.push_back({input, trace.outcome, Bytes(trace.result)});
}

std::vector<Input> Examiner::failing() {
    std::vector<Suspect> suspects = std::exchange(suspects_, {});
    std::vector<Input> found;
    if (!symptom.needs_oracle() || suspects.empty()) {
        for (Suspect &each : suspects) found.push_back(std::move(each.input));
        return found;
    }
    BatchBuilder builder(op.signature());
    for (const Suspect &each : suspects) {
        builder.add<Bytes>(each.input);
        judged_ += 1 + (bytes_in(each.input) + each.result.size()) / kBytesPerJudgement;
    }
    auto result = static_cast<Type>(op.signature().result);
    messages::Opinions opinions = ask_(builder.batch());
    OpinionReader reader(opinions, result);
    for (Suspect &each : suspects) {
        std::optional<Opinion> opinion = reader.next();
        if (!opinion || !symptom.is(disagreement(result, each.outcome, each.result, *opinion))) continue;
        if (accepts_slight_ || symptom.kind != Symptom::Kind::WrongResult ||
            !is_slight(result, each.result, opinion->result))
            found.push_back(std::move(each.input));
        else if (slight_.size() < kMostSetAside)
            slight_.push_back(std::move(each));
    }
    return found;
}

void Examiner::accept_slight() {
    accepts_slight_ = true;
    for (Suspect &each : std::exchange(slight_, {})) suspects_.push_back(std::move(each));
}

} // namespace opr
