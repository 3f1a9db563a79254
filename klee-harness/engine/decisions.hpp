// Hands out a path's decisions in order, and gathers the constraints that they imply, each once.
#pragma once

#include <map>
#include <optional>

#include "engine/code.hpp"
#include "engine/engine.hpp"
#include "engine/unknowns.hpp"

namespace opr {

// Whether a call with this outcome was cut off from outside, so that its path just ends.
inline bool is_cut_off(const Outcome &outcome) {
    return outcome.fault == OPR_HANG || outcome.fault == OPR_CRASH || outcome.fault == OPR_STACK_OVERFLOW;
}

// Its methods throw Contradiction if the call leaves the path.
class Decisions {
public:
    explicit Decisions(Unknowns &unknowns) : unknowns_(unknowns) {}

    void start(Terms &terms, const Path &path, const Outcome &outcome);
    std::vector<Constraint> finish();
    // For a path that cannot be followed to its end. Empty if it is so long that some were merged.
    std::vector<Constraint> so_far() const {
        return limits_.empty() ? constraints_ : std::vector<Constraint>();
    }

    bool next(uint32_t site) {
        site_ = site;
        if (taken_ == path_.decisions) throw Contradiction{site};
        return path_.bit(taken_++);
    }
    void require(bool holds) const {
        if (!holds) throw Contradiction{site_};
    }
    void require(Term condition, bool holds);
    void require(Constraint constraint) {
        site_ = constraint.site;
        require(constraint.holds, true);
    }
    // The same for `a op b`, where op is Eq, Ult or Slt.
    void require(Op op, unsigned width, Value a, Value b, bool holds);
    uint64_t pin(uint32_t site, Value value);
    // Whether the condition holds, if the path has required it or its opposite, alone or in a conjunction.
    std::optional<bool> settled(Term condition) const;

    uint64_t taken() const { return taken_; }
    bool all_taken() const { return taken_ == path_.decisions && pins_.done(); }
    bool at_cut() const { return cut_off_ && all_taken(); }
    uint32_t site() const { return site_; }

private:
    // The tightest limit on one side of a term.
    struct Limit {
        uint64_t bits;
        uint32_t site;
        size_t position;
    };
    // The term, the comparison, whether the limit is its first operand, and whether it holds.
    using Side = std::tuple<Term, Op, bool, bool>;

    void require_known_parts(Term condition);
    void settle_parts(Term condition, bool holds);

    Unknowns &unknowns_;
    Terms *terms_ = nullptr;
    Path path_;
    Reader pins_{{}};
    uint64_t taken_ = 0;
    uint32_t site_ = OPR_NO_SITE;
    bool cut_off_ = false;
    std::vector<Constraint> constraints_;
    std::map<Side, Limit> limits_;
    // For each term, 2 * the last call that required it + whether it was to hold.
    std::vector<uint64_t> required_;
    uint64_t call_ = 0;
    std::vector<std::pair<Term, bool>> unsettled_;
};

} // namespace opr
