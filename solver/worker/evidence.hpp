// The verified candidates for one argument, and whether they are enough to release it. Each limit asks for no
// more than the length and the rule leave open: below that, the path must only not narrow it further.
//
// With the default limits:
//
//   candidates                     verdict
//   1 to 9                         too few: ten are needed
//   0 and 1, of a bool             enough: the type has no more
//   5,000,000 to 5,000,009         too narrow: they span less than 1% of their magnitude
//   "abca" to "abcz"               too many pinned: three of four characters, where half may be
#pragma once

#include <unordered_set>

#include "footprint/verdict.hpp"
#include "search/ranks.hpp"

namespace opr {

class Evidence {
public:
    Evidence(Type type, const Guidance &guidance);

    // True if it brings the argument nearer to release.
    bool add(View candidate);
    // The first limit that is not met yet.
    std::optional<Reason> lacking() const { return lacking_; }
    // What is lacking, in words, given that there are no further candidates.
    std::string explain() const;

    // Up to as many as are needed.
    const std::unordered_set<Bytes> &distinct() const { return distinct_; }
    // A number: the values that would help. If none of them is a candidate, the limit cannot be met.
    Ranks wanted() const;
    // A text: the values seen of a byte, and whether more are needed.
    const ByteSet &seen(size_t byte) const { return seen_[byte]; }
    bool is_pinned(size_t byte, const ByteSet &values) const;
    // Set if a text whose bytes have only these values would have too many pinned characters: the
    // explanation.
    std::optional<std::string> too_many_pinned(std::span<const ByteSet> values) const;

private:
    // The least and the greatest of some magnitudes.
    struct Spread {
        Wide low, high;
    };
    void judge();
    Wide magnitude(Wide rank) const;
    long double quantity(Wide magnitude) const;
    bool is_wide(Spread spread) const;
    Ranks wider() const;

    Type type_;
    const Guidance &guidance_;
    uint64_t needed_ = 0;
    std::unordered_set<Bytes> distinct_;
    std::vector<ByteSet> seen_;
    Ranks finite_; // The finite values of the known domain; empty if no span is asked for.
    Ranks ends_;   // A domain that is itself too narrow must be reached at both ends: those not yet seen.
    bool needs_span_ = false;
    std::optional<Spread> spread_; // Of the finite candidates' magnitudes; of the ranks, for times.
    std::optional<Reason> lacking_;
};

} // namespace opr
