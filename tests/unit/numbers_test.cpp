// Random numbers, guesses, and conditions on one number.
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "search/numbers.hpp"
#include "search/unary.hpp"

namespace opr {
namespace {

// Stand-ins are the same on every machine and in every release only as long as these are.
TEST(Random, IsSplitMix64) {
    Random random(0);
    EXPECT_EQ(random.next(), 0xE220A8397B1DCDAF);
    EXPECT_EQ(random.next(), 0x6E789E6AA1B965F4);
}

TEST(NumberGuesser, StaysWithinWhatIsAllowed) {
    Random random(1);
    for (Type type :
         {OPR_INT1, OPR_INT4, OPR_UINT8, OPR_FLOAT4, OPR_FLOAT8, OPR_DECIMAL, OPR_DATE, OPR_TIMESTAMP}) {
        Ranks all = Ranks::all(type);
        Wide some = all.any(random);
        Ranks ends = Ranks(all.lowest(), all.lowest() + 2) | Ranks(all.highest() - 2, all.highest());
        for (const Ranks &allowed :
             {all, ends, Ranks(some, some), Ranks(some, all.highest()), Ranks(all.lowest(), some)}) {
            NumberGuesser guesser(type, 0, allowed, random);
            Number near{type, 0, some};
            for (int round = 0; round < 200; round++) {
                ASSERT_TRUE(allowed.has(guesser.ordinary())) << type_name(type);
                ASSERT_TRUE(allowed.has(guesser.wild({&near, 1}))) << type_name(type);
            }
        }
    }
}

TEST(NumberGuesser, ReachesTheEndsAndTheConstants) {
    Random random(1);
    Ranks all = Ranks::all(OPR_INT4);
    NumberGuesser guesser(OPR_INT4, 0, all, random);
    Number constant{OPR_INT8, 0, 123'456'789};
    std::set<Wide> guesses;
    for (int round = 0; round < 2000; round++) guesses.insert(guesser.wild({&constant, 1}));
    for (int wanted : {INT32_MIN, -1, 0, 1, INT32_MAX, 123'456'789, -123'456'789})
        EXPECT_TRUE(guesses.contains(wanted)) << wanted;
}

TEST(ConditionOnOneNumber, GivesExactlyTheIntegersThatMeetIt) {
    Random random(1);
    for (int round = 0; round < 100; round++) {
        auto shift = static_cast<uint8_t>(random.next()), limit = static_cast<uint8_t>(1 + random.below(126));
        Terms terms;
        Term sum = terms.apply(Op::Add, terms.variable(0, 8), terms.constant(shift, 8));
        Term constant = terms.constant(limit, 8);
        auto below = ranks_satisfying(terms, OPR_INT1, terms.apply(Op::Ult, sum, constant));
        auto above = ranks_satisfying(terms, OPR_INT1, terms.apply(Op::Slt, constant, sum));
        ASSERT_TRUE(below && above);
        for (int value = INT8_MIN; value <= INT8_MAX; value++) {
            ASSERT_EQ(below->has(value), static_cast<uint8_t>(value + shift) < limit);
            ASSERT_EQ(above->has(value), static_cast<int8_t>(value + shift) > limit);
        }
    }
}

TEST(ConditionOnOneNumber, TreatsZerosAndNanAsTheMachineDoes) {
    const double values[] = {-INFINITY, -1, -5e-324, -0.0, 0.0, 5e-324, 1, INFINITY, NAN};
    for (double limit : {-1.0, -0.0, 0.0, 1.0}) {
        Terms terms;
        Term variable = terms.variable(0, 64), constant = terms.constant(std::bit_cast<uint64_t>(limit), 64);
        auto equal = ranks_satisfying(terms, OPR_FLOAT8, terms.apply(Op::FEq, variable, constant));
        auto not_below =
            ranks_satisfying(terms, OPR_FLOAT8, terms.negate(terms.apply(Op::FLt, variable, constant)));
        ASSERT_TRUE(equal && not_below);
        for (double value : values) {
            EXPECT_EQ(equal->has(float_rank(OPR_FLOAT8, value)), value == limit) << value << " == " << limit;
            EXPECT_EQ(not_below->has(float_rank(OPR_FLOAT8, value)), !(value < limit))
                << value << " < " << limit;
        }
    }
}

} // namespace
} // namespace opr
