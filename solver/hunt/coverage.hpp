// Says whether a run did something new, and remembers the best input for each thing that was done.
//
// A *feature* is something that a run can do, with a score for how well:
//
//     for (i = 0; i < n; i++)      the loop's test was true 4 to 7 times
//     if (x == 1000)               x was below 1000; the nearer, the better
//     return h;                    the result was NaN; it was positive, and the larger the better
//
// Each feature has one holder. An input that has a new feature, or a better score, takes it over, so the
// holders climb towards what no run has done yet.
#pragma once

#include <memory>

#include "feedback/watched.hpp"
#include "hunt/mutator.hpp"

namespace opr {

// An input that holds a feature, with what it compared.
struct Specimen {
    Input input;
    std::vector<Compared> compared;
    uint64_t cost = 0;     // The work of one run.
    bool followed = false; // Whether an engine has been along its path.
};

class Coverage final : public Watcher {
public:
    // Call these around each run that it watches.
    void begin();
    void end(const Trace &trace, Type result, size_t text_bytes, bool seeks_long_runs);

    void decision(uint32_t site, uint64_t value) override;
    void integers(uint32_t place, int64_t left, int64_t right) override;
    void floats(uint32_t place, double left, double right) override;

    // Of the latest run: a digest of its features, and how many bytes it copied or allocated.
    uint64_t signature() const { return signature_; }
    uint64_t bytes_moved() const { return bytes_moved_; }

    // Lets the latest run's input take over the features at which it is best. Returns whether one was new.
    bool offer(const Input &input, uint64_t cost);
    // Whether runs have taken both ways of a two-way decision.
    bool has_both_ways(uint32_t site) const;
    // The comparisons of floats that runs have reached, but whose left side was never below, or never above.
    std::vector<uint32_t> one_sided_places() const;
    // How near the latest run came to the other side of one of those. Empty if it did not get there.
    std::optional<uint64_t> distance_at(uint32_t place) const;
    // A holder, more often of a feature that few runs had. Null until an input has been offered.
    std::shared_ptr<Specimen> choose(Random &random) const;
    // Each holder once, in the order in which their features were first seen.
    std::vector<std::shared_ptr<Specimen>> specimens() const;

private:
    // Ways, comparisons and features are hashed into tables of this size. A collision costs only guidance.
    static constexpr size_t kSlots = 1 << 16;

    struct Sides {
        Compared first, nearest;
        uint64_t distances[3]; // The least, when the left side was below, at and above the right.
        uint64_t differing_bits;
    };
    struct Feature {
        std::shared_ptr<Specimen> holder;
        uint64_t score = 0; // Lower is better.
        uint64_t runs = 0;
    };
    struct Scored {
        uint32_t slot;
        uint64_t score;
    };

    void compared(uint32_t place, const Compared &sides, int order, uint64_t distance,
                  uint64_t differing_bits);
    void add(uint64_t name, uint64_t score = 0);
    void add_result(const Trace &trace, Type type);

    std::vector<uint32_t> times_ = std::vector<uint32_t>(kSlots), taken_;
    std::vector<bool> ever_taken_ = std::vector<bool>(kSlots);
    std::vector<Sides> sides_;
    std::vector<uint8_t> is_compared_;
    std::vector<uint8_t> float_orders_; // For each place, a bit for each order in which its floats have been.
    std::vector<uint32_t> places_;
    std::vector<Scored> scored_;
    uint64_t signature_ = 0, bytes_moved_ = 0;

    std::vector<Feature> features_ = std::vector<Feature>(kSlots);
    std::vector<uint32_t> held_;
};

} // namespace opr
