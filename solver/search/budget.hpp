// The work that one footprint may cost, in the engine, the search and SMT together.
//
// Work is a count and never a time, so a verdict does not depend on the machine's load. Each kind of step has
// a fixed price, which is about the nanoseconds that it takes. A step that keeps memory is priced so that the
// budget ends before the memory does.
//
// Running out is an exception and not a result. A search that returned "nothing found" early could pass for
// evidence that there is nothing to find.
#pragma once

#include <algorithm>
#include <cstdint>

namespace opr {

struct OutOfWork {};

class Budget {
public:
    // With an effort of 2, there is twice the usual work.
    explicit Budget(double effort)
        : left_(static_cast<uint64_t>(effort * kUsualWork)), stretch_(std::max(effort, 1.0)) {}

    void spend(uint64_t work) {
        if (work > left_) {
            left_ = 0;
            throw OutOfWork{};
        }
        left_ -= work;
    }
    uint64_t left() const { return left_; }
    // One search's own limit grows with the effort. It never shrinks, because that would change what giving
    // up means.
    uint64_t stretched(uint64_t limit) const {
        return static_cast<uint64_t>(static_cast<double>(limit) * stretch_);
    }

private:
    static constexpr double kUsualWork = 5e9;

    uint64_t left_;
    double stretch_;
};

} // namespace opr
