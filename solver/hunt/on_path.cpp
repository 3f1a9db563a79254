#include "hunt/on_path.hpp"

#include <cmath>

#include "anonymized/entry.hpp"
#include "hunt/complexity.hpp"
#include "hunt/prolong.hpp"
#include "worker/finder.hpp"

namespace opr {
namespace {

constexpr uint64_t kWork = 300'000'000, kMostJudged = 200'000, kWorkOfDraw = 1000, kWorkOfFailedDraw = 20'000;
constexpr size_t kBatchSize = 1024;

// Spaces that keep a mutator to the lengths and scales of an input.
Spaces spaces_like(std::span<const Type> types, const Input &input) {
    Spaces spaces;
    for (size_t at = 0; at < input.size(); at++) {
        messages::ArgumentSpace described;
        size_t size = is_bytes(types[at]) ? input[at].size() : scale_of(types[at], input[at]);
        described.mutable_shape()->set_size(static_cast<uint32_t>(size));
        spaces.emplace_back(types[at], described);
    }
    return spaces;
}

class PathDrawer {
public:
    // All draws lie in the domains that `start` lies in, so its marks hold for them too.
    PathDrawer(Job &job, const Input &start, Examiner &examiner)
        : job_(job), examiner_(examiner), spaces_(spaces_like(job.footprint.types, start)),
          mutator_(spaces_, examiner.op.constants(), job.random), domains_(domains_of(job.footprint, start)),
          finder_(job, domains_, job.constraints_for(domains_)), on_path_{start} {
        examiner_.accept_slight();
        examiner_.suspect(start, examiner_.run(start));
    }

    void draw_until_enough_fail() {
        while (examiner_.work() < kWork && examiner_.judged() < kMostJudged && !enough_fail()) {
            for (size_t drawn = 0; drawn < kBatchSize && examiner_.work() < kWork; drawn++) draw();
            judge_drawn();
        }
    }

    void judge_drawn() {
        for (Input &input : examiner_.failing()) failing_.push_back(std::move(input));
    }

    // A reader knows that the real call failed. If only a few inputs on its path do, it is one of those.
    bool enough_fail() const {
        for (size_t at = 0; at < domains_.size(); at++) {
            const Guidance &guidance = job_.footprint.arguments[at];
            bool is_one_mask = !guidance.masks.empty() && domains_[at]->bits(spaces_[at].type) == 0;
            if (guidance.is_public || is_one_mask) continue;
            std::set<View> values;
            for (const Input &input : failing_) values.insert(input[at]);
            double possible = std::round(std::exp2(guidance.known.bits(spaces_[at].type)));
            if (static_cast<double>(values.size()) <
                std::min<double>(guidance.limits.min_candidates, possible))
                return false;
        }
        return !failing_.empty();
    }

    std::optional<Input> simplest() const {
        if (failing_.empty()) return std::nullopt;
        return std::ranges::min(failing_, {},
                                [&](const Input &input) { return complexity_of(spaces_, input); });
    }

private:
    static std::vector<const Domain *> domains_of(const Footprint &footprint, const Input &input) {
        std::vector<const Domain *> domains;
        for (size_t at = 0; at < input.size(); at++)
            domains.push_back(domain_of(footprint.types[at], footprint.arguments[at], input[at]));
        return domains;
    }

    // The mutator proposes, and the sampler brings the proposal back onto the path.
    void draw() {
        Random &random = job_.random;
        Assignment assignment = finder_.unset();
        mutator_.allow_wild(random.one_in(4));
        if (!random.one_in(4)) {
            const std::vector<Input> &parents = failing_.empty() || random.one_in(4) ? on_path_ : failing_;
            Input input = parents[random.below(parents.size())];
            mutator_.change(input);
            if (finder_.conflict() || !contains(spaces_, input)) return examiner_.charge(kWorkOfFailedDraw);
            for (size_t at = 0; at < input.size(); at++) finder_.problem.assign(at, input[at], assignment);
        }
        Style style = random.one_in(2) ? Style::Plain : random.one_in(2) ? Style::Readable : Style::Wild;
        if (finder_.conflict() || !finder_.repair(style, assignment))
            return examiner_.charge(kWorkOfFailedDraw + job_.footprint.behaviour.path.decisions);
        const Input &drawn = finder_.latest().values;
        examiner_.charge(kWorkOfDraw + bytes_in(drawn));
        if (!job_.state.verifier.verify(job_.footprint, finder_.latest()) ||
            domains_of(job_.footprint, drawn) != domains_)
            return;
        if (on_path_.size() < kBatchSize) on_path_.push_back(drawn);
        examiner_.suspect(drawn, examiner_.run(drawn));
    }

    Job &job_;
    Examiner &examiner_;
    Spaces spaces_;
    Mutator mutator_;
    std::vector<const Domain *> domains_;
    Finder finder_;
    std::vector<Input> on_path_, failing_;
};

// The simplest failing input on the path, if enough of them were found within the budget.
std::optional<Input> draw_failing(Job &job, const Input &start, Examiner &examiner, messages::Catch &caught) {
    std::optional<PathDrawer> drawer;
    try {
        drawer.emplace(job, start, examiner);
        drawer->draw_until_enough_fail();
    } catch (const OutOfWork &) {
        if (!drawer) return std::nullopt;
        drawer->judge_drawn();
    }
    std::optional<Input> simplest = drawer->simplest();
    caught.set_too_few_fail(simplest && !drawer->enough_fail());
    return drawer->enough_fail() ? simplest : std::nullopt;
}

// A text that has grown may repeat what a rule kept, so all of it is marked as kept if any of it was.
Bytes marks_after_growth(const Space &space, View value, View marks) {
    using anonymized::Mark;
    Bytes fresh = space.marks(value);
    bool tells = std::ranges::any_of(
        marks, [](char mark) { return mark == char(Mark::Kept) || mark == char(Mark::Public); });
    if (tells) std::ranges::replace(fresh, char(Mark::Hidden), char(Mark::Kept));
    return fresh;
}

} // namespace

messages::Catch hunt_on_path(const messages::ReleasedPath &path, uint64_t seed, double effort,
                             const Spaces &spaces, Examiner &examiner, const Engines &engines) {
    SolverState state(engines.smt, Verifier(engines.pack.folder(), ""),
                      {.seed = seed, .klee = engines.klee, .effort = effort});
    Job job(state, path.footprint());
    Input input(path.stand_in().values().begin(), path.stand_in().values().end());
    messages::Catch caught;
    if (!state.verifier.verify(job.footprint, {input})) return caught;

    messages::MarkedInput marked = path.stand_in();
    if (examiner.symptom.needs_oracle()) {
        std::optional<Input> failing = draw_failing(job, input, examiner, caught);
        if (!failing) return caught;
        input = *failing;
    } else if (examiner.symptom.is_hang()) {
        Prolonged prolonged = prolong(examiner, spaces, input);
        caught.set_short_hang(!prolonged.is_long);
        for (int at = 0; at < marked.values_size(); at++)
            if (prolonged.input[at] != input[at])
                marked.set_marks(at, marks_after_growth(spaces[at], prolonged.input[at], marked.marks(at)));
        input = prolonged.input;
    }
    marked.mutable_values()->Assign(input.begin(), input.end());
    *caught.add_inputs() = marked;
    return caught;
}

} // namespace opr
