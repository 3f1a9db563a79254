#include "hunt/explorer.hpp"

#include <algorithm>
#include <cmath>

#include "hunt/climber.hpp"

namespace opr {
namespace {

// The last of the usual rounds ends after about 2^29 units of work, which is a few seconds.
constexpr double kRounds = 10, kMostRounds = 20;
constexpr uint64_t kWorkOfFirstRound = 300'000;
constexpr unsigned kFirstWildRound = 2, kFirstRoundWithNegation = 2, kFirstRoundWithClimbs = 3,
                   kFirstRoundWithSmt = 5;
constexpr unsigned kQueriesInRound = 10;
// With a find in hand the hunt goes on a little, for other paths. If the find is odd, it goes on to this
// round.
constexpr unsigned kFewestRounds = 4, kRoundsForOrdinaryFind = 7;
// So many rounds look for a result that is plainly wrong, before one that is slightly wrong will do.
constexpr unsigned kRoundsForGrossFind = 8;
// Most runs that go on for long are of no use, so the first rounds cut them short.
constexpr uint64_t kFirstStepBudget = 1 << 13;

// At first the oracle judges every input. Then it judges those that are like few others, and a sample.
constexpr uint64_t kJudgedFreely = 30'000, kMostJudged = 400'000;
constexpr unsigned kJudgedOfSignature = 32, kSampleEvery = 8;
constexpr size_t kBatchSize = 2048, kMostFinds = 256, kMostRerunsOfBatch = 128;

constexpr unsigned kFreshEvery = 5, kChangesOfSpecimen = 4, kTriesOfStart = 40;
// For an input that is made and then not run.
constexpr uint64_t kWorkOfRefusal = 50;
// Copying and clearing this many bytes cost about as much as a decision.
constexpr uint64_t kBytesPerWork = 16;

size_t hash_of(const Input &input) {
    size_t hash = 0;
    for (const Bytes &value : input) hash = Random(hash ^ std::hash<Bytes>()(value)).next();
    return hash;
}

bool seeks_long_runs(const Symptom &symptom) {
    return symptom.kind == Symptom::Kind::Fault &&
           (symptom.code == OPR_HANG || symptom.code == OPR_STACK_OVERFLOW);
}

} // namespace

Explorer::Explorer(Examiner &examiner, const Spaces &spaces, const Engines &engines, Random &random)
    : examiner_(examiner), spaces_(spaces), random_(random),
      mutator_(spaces, examiner.op.constants(), random), negator_(examiner, spaces, engines, random) {}

bool Explorer::deserves_judging(const Input &input, uint64_t signature, bool is_new) {
    if (!examiner_.symptom.needs_oracle()) return true;
    if (examiner_.judged() > most_judged_ && !is_new) return false;
    unsigned &alike = judged_by_signature_[signature];
    bool is_wanted = is_new || examiner_.judged() < kJudgedFreely || alike < kJudgedOfSignature ||
                     random_.one_in(kSampleEvery);
    if (!is_wanted || !judged_inputs_.insert(hash_of(input)).second) return false;
    alike++;
    return true;
}

bool Explorer::attempt(const Input &input, bool must_judge) {
    Coverage &coverage = is_odd(spaces_, input) ? wild_ : ordinary_;
    uint64_t before = examiner_.work();
    coverage.begin();
    Trace trace = examiner_.run(input, &coverage, step_budget_);
    examiner_.charge(coverage.bytes_moved() / kBytesPerWork);
    coverage.end(trace, static_cast<Type>(examiner_.op.signature().result), bytes_in(input),
                 seeks_long_runs(examiner_.symptom));
    bool is_new = coverage.offer(input, examiner_.work() - before);
    if (examiner_.symptom.fits(trace.outcome) &&
        deserves_judging(input, coverage.signature(), is_new || must_judge))
        examiner_.suspect(input, trace);
    if (examiner_.suspects() >= kBatchSize) collect();
    return is_new;
}

void Explorer::collect() {
    std::vector<Find> found;
    for (Input &input : examiner_.failing())
        found.push_back({complexity_of(spaces_, input), std::move(input), {}});
    auto is_simpler = [](const Find &a, const Find &b) {
        return std::tie(a.complexity, a.input) < std::tie(b.complexity, b.input);
    };
    std::sort(found.begin(), found.end(), is_simpler);
    // Where most inputs fail, a sample of them shows the paths. A hang gives one stand-in only.
    size_t stride = examiner_.symptom.is_hang() ? found.size() : 1 + found.size() / kMostRerunsOfBatch;
    for (size_t at = 0; at < found.size(); at += stride) {
        Find &find = found[at];
        find.ways = examiner_.ways_of(find.input);
        auto known = finds_.find(find.ways);
        if (known == finds_.end() ? finds_.size() < kMostFinds || at == 0 : is_simpler(find, known->second))
            finds_[find.ways] = find;
    }
}

void Explorer::mutate(bool wild, uint64_t work) {
    mutator_.allow_wild(wild);
    Input input;
    for (uint64_t end = examiner_.work() + work; examiner_.work() < end;) {
        const Coverage &source = wild && random_.one_in(2) ? wild_ : ordinary_;
        std::shared_ptr<Specimen> specimen = random_.one_in(kFreshEvery) ? nullptr : source.choose(random_);
        for (unsigned changes = 0; changes < kChangesOfSpecimen; changes++) {
            if (specimen) {
                input = specimen->input;
                mutator_.change(input, specimen->compared);
            } else {
                mutator_.make(input);
            }
            if (contains(spaces_, input) && (wild || !is_odd(spaces_, input)))
                attempt(input, false);
            else
                examiner_.charge(kWorkOfRefusal + bytes_in(input));
        }
    }
    collect();
}

void Explorer::negate(uint64_t work) {
    auto is_explored = [&](uint32_t site) {
        return ordinary_.has_both_ways(site) || wild_.has_both_ways(site);
    };
    // The newest holders have come furthest, so they are taken first, from the back.
    std::vector<std::shared_ptr<Specimen>> holders = wild_.specimens();
    for (std::shared_ptr<Specimen> &holder : ordinary_.specimens()) holders.push_back(std::move(holder));
    std::vector<Input> waiting;
    for (uint64_t end = examiner_.work() + work; examiner_.work() < end;) {
        if (waiting.empty()) {
            std::erase_if(holders, [](const auto &holder) { return holder->followed; });
            if (holders.empty()) break;
            holders.back()->followed = true;
            waiting.push_back(holders.back()->input);
        }
        Input input = std::move(waiting.back());
        waiting.pop_back();
        // An input that gets further is followed at once, so that a chain of conditions falls in one round.
        for (Input &neighbour : negator_.neighbours(input, is_explored))
            if (contains(spaces_, neighbour) && attempt(neighbour, true))
                waiting.push_back(std::move(neighbour));
    }
    collect();
}

void Explorer::climb(uint64_t work) {
    mutator_.allow_wild(false);
    for (uint64_t end = examiner_.work() + work; examiner_.work() < end;) {
        std::vector<uint32_t> places = ordinary_.one_sided_places();
        if (places.empty()) break;
        uint32_t place = places[random_.below(places.size())];
        auto distance = [&](const Input &input) -> std::optional<uint64_t> {
            examiner_.charge(kWorkOfRefusal);
            if (examiner_.work() > end || !contains(spaces_, input) || is_odd(spaces_, input))
                return std::nullopt;
            attempt(input, false);
            return ordinary_.distance_at(place);
        };
        // Each climb starts somewhere else, because the first summit may be one where nothing goes wrong.
        Input start = ordinary_.choose(random_)->input;
        for (unsigned tries = 0; tries < kTriesOfStart; tries++) {
            Input other = start;
            mutator_.change(other);
            if (distance(other)) start = std::move(other);
        }
        climb_from(std::move(start), spaces_, distance, random_);
    }
    collect();
}

bool Explorer::has_ordinary_find() const {
    return std::ranges::any_of(finds_, [](const auto &each) { return each.second.complexity.oddness == 0; });
}

std::vector<Find> Explorer::explore(double effort) {
    auto rounds =
        static_cast<unsigned>(std::clamp(kRounds + std::round(std::log2(effort)), 1.0, kMostRounds));
    most_judged_ = static_cast<uint64_t>(kMostJudged * effort);
    for (unsigned round = 0; round < rounds; round++) {
        bool had_ordinary = has_ordinary_find();
        if (!finds_.empty() && round >= kRoundsForOrdinaryFind) break;
        bool cuts_short = !seeks_long_runs(examiner_.symptom) && round + 2 < rounds;
        step_budget_ =
            std::min(examiner_.op.step_budget(), cuts_short ? kFirstStepBudget << round : UINT64_MAX);
        uint64_t work = kWorkOfFirstRound << round;
        mutate(false, work);
        if (round >= kFirstWildRound && !has_ordinary_find()) mutate(true, work / 2);
        if (round >= kFirstRoundWithSmt && finds_.empty()) negator_.grant_queries(kQueriesInRound);
        // No comparison leads to a fault that is only noticed, so no new input may come for SMT to start
        // from.
        if (round == kFirstRoundWithSmt && finds_.empty() && examiner_.symptom.is_noticed_fault())
            for (const std::shared_ptr<Specimen> &holder : ordinary_.specimens()) holder->followed = false;
        if (round >= kFirstRoundWithNegation) negate(work / 4);
        if (round >= kFirstRoundWithClimbs && finds_.empty()) climb(work / 2);
        if (finds_.empty() && examiner_.has_slight() && round + 1 >= std::min(kRoundsForGrossFind, rounds)) {
            examiner_.accept_slight();
            collect();
        }
        if (had_ordinary && round + 1 >= kFewestRounds) break;
    }
    std::vector<Find> all;
    for (const auto &[ways, find] : finds_) all.push_back(find);
    std::sort(all.begin(), all.end(), [](const Find &a, const Find &b) {
        return std::tie(a.complexity, a.input) < std::tie(b.complexity, b.input);
    });
    return all;
}

} // namespace opr
