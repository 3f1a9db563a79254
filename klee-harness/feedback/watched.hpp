// One operator of a pack, compiled in memory so that it tells a search what it decides and compares.
//
//     if (a * 3 == 42) ...        the watcher hears:   integers(place 0, a * 3, 42)
//                                                      decision(site 7, a * 3 == 42)
#pragma once

#include <memory>

#include "common/pack.hpp"
#include "feedback/constants.hpp"

namespace opr {

class CompiledOperator;

class Watcher {
public:
    virtual ~Watcher() = default;
    virtual void decision(uint32_t site, uint64_t value) = 0;
    // Places number the comparisons in the operator's own code. Wider integers are cut to 64 bits.
    virtual void integers(uint32_t place, int64_t left, int64_t right) = 0;
    virtual void floats(uint32_t place, double left, double right) = 0;
};

class WatchedOperator {
public:
    // `runtime` is the file of the native hooks' bitcode.
    WatchedOperator(const Pack &pack, uint32_t op, const std::string &runtime);
    ~WatchedOperator();

    const opr_signature &signature() const;
    const Constants &constants() const;
    // How many decisions the pack allows a call, besides those for its texts.
    uint64_t step_budget() const;
    // Runs with `budget` in place of the pack's step budget. The watcher may be null.
    Trace call(std::span<const Bytes> arguments, uint64_t budget, Watcher *watcher) const;

private:
    Constants constants_;
    std::unique_ptr<CompiledOperator> compiled_;
};

} // namespace opr
