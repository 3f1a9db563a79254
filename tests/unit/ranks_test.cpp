#include <gtest/gtest.h>

#include <bitset>

#include "search/ranks.hpp"

namespace opr {
namespace {

constexpr int kUniverse = 32;
using Members = std::bitset<kUniverse>;

Ranks ranks_of(Members members) {
    std::vector<Wide> sorted;
    for (int at = 0; at < kUniverse; at++)
        if (members[at]) sorted.push_back(at);
    return Ranks::of(sorted);
}

Members members_of(const Ranks &ranks) {
    Members members;
    for (Bits index = 0; index < ranks.size(); index++) members.set(static_cast<size_t>(ranks.nth(index)));
    return members;
}

TEST(Ranks, AgreeWithSetsOfBits) {
    Random random(1);
    for (int round = 0; round < 500; round++) {
        Members a(random.next()), b(random.next());
        EXPECT_EQ(members_of(ranks_of(a) & ranks_of(b)), a & b);
        EXPECT_EQ(members_of(ranks_of(a) | ranks_of(b)), a | b);
        EXPECT_EQ(members_of(ranks_of(a) - ranks_of(b)), a & ~b);
    }
}

TEST(Ranks, AreSubtractedAtTheEndsOfTheirRange) {
    constexpr Wide highest = static_cast<Wide>(~Bits{0} >> 1), lowest = -highest - 1;
    Ranks all(lowest, highest), inner = all - (Ranks(lowest, lowest) | Ranks(highest, highest));
    EXPECT_TRUE(inner.lowest() == lowest + 1 && inner.highest() == highest - 1);
    EXPECT_TRUE((all - inner).size() == 2);
    EXPECT_TRUE((all - all).empty());
}

} // namespace
} // namespace opr
