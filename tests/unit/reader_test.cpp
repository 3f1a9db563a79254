// The checks that judge a path as a reader would: among plausible or listed values, by the letters that all
// candidates share, and by what one argument says of another.
#include <gtest/gtest.h>

#include <set>

#include "checked_call.hpp"
#include "search/unary.hpp"
#include "shorthand.hpp"
#include "worker/number_line.hpp"

namespace opr {
namespace {

using namespace shorthand;
using Values = CheckedCall::Values;

CheckedCall::Argument undeclared(Type type, Limits limits = {}) {
    return {type, hidden(type, any_number(type), limits)};
}

Verdict judge_set(const CheckedCall::Argument &argument, const Ranks &ranks) {
    Type type = argument.type;
    CheckedCall call({argument}, [=](Values values) { return ranks.has(rank_of(type, values[0])); });
    call.require(is_among(call.terms(), type, call.variable(0), ranks));
    return call.run();
}

// Thirty runs of `length` values, one `period` apart.
Ranks periodic(Wide first, Wide period, Wide length = 1) {
    Ranks ranks;
    for (Wide low = first; low < first + 30 * period; low += period)
        ranks = ranks | Ranks(low, low + length - 1);
    return ranks;
}

TEST(PlausibleValues, AreThoseUpToAHundred) {
    EXPECT_EQ(judge_set(undeclared(OPR_INT4), periodic(1, 11)).reason, Reason::Released);
    Verdict verdict = judge_set(undeclared(OPR_INT4), periodic(2, 11));
    EXPECT_EQ(verdict.reason, Reason::TooFewPlausible);
    EXPECT_EQ(verdict.detail,
              "among plausible values, the path leaves 9 of the 10 candidates that are needed");
}

TEST(PlausibleValues, ReachToTwiceTheSmallestCandidate) {
    EXPECT_EQ(judge_set(undeclared(OPR_INT4), periodic(8072, 500)).reason, Reason::Released);
    EXPECT_EQ(judge_set(undeclared(OPR_INT4), periodic(8072, 1000)).reason, Reason::TooFewPlausible);
}

TEST(PlausibleValues, MustSpanEnoughToo) {
    EXPECT_EQ(judge_set(undeclared(OPR_INT4), periodic(8064, 65536, 16)).reason, Reason::TooFewPlausible);
    EXPECT_EQ(judge_set(undeclared(OPR_INT4), periodic(8064, 65536, 128)).reason, Reason::Released);
}

TEST(PlausibleValues, OfDatesAreTheCenturyRound2000) {
    EXPECT_EQ(judge_set(undeclared(OPR_DATE), periodic(-5406, 365)).reason, Reason::Released);
    EXPECT_EQ(judge_set(undeclared(OPR_DATE), periodic(-5406, 36525)).reason, Reason::TooFewPlausible);
}

TEST(PlausibleValues, GiveWayToADeclaredDomain) {
    CheckedCall::Argument declared = undeclared(OPR_INT4);
    declared.guidance.is_bounded = true;
    EXPECT_EQ(judge_set(declared, periodic(39, 65536)).reason, Reason::Released);
}

// The sets cannot tell which numbers have these low bits, so the smallest has to be searched for.
TEST(PlausibleValues, AreFoundFromWitnessesThatAreFarLarger) {
    constexpr uint32_t kMask = 0xFFFFF, kSecret = 480'213;
    CheckedCall call({undeclared(OPR_INT4)},
                     [](Values values) { return (int4_of(values[0]) & kMask) == kSecret; });
    Terms &terms = call.terms();
    Term low_bits = terms.apply(Op::And, call.variable(0), terms.constant(kMask, 32));
    call.require(terms.apply(Op::Eq, low_bits, terms.constant(kSecret, 32)));
    for (Bits step = 1000; step < 1030; step += 3)
        call.smt_answers.emplace_back(CheckedCall::Model{{kSecret + step * (kMask + 1)}});
    EXPECT_EQ(call.run().reason, Reason::TooFewPlausible);
}

// Ten large candidates that follow no pattern, so that only the solver can find them or rule others out.
class PlausibleNeedles : public testing::Test {
protected:
    static constexpr int64_t kSmall = 480'213;

    PlausibleNeedles() {
        Terms &terms = call.terms();
        Term square = terms.apply(Op::Mul, call.variable(0), call.variable(0));
        call.require(terms.negate(terms.apply(Op::Eq, square, terms.constant(49, 32))));
        for (int64_t step = 1; step <= 10; step++) {
            int64_t needle = 1'000'000'007 + 100'003 * step * step * step + step * step * step * step * step;
            needles.insert(needle);
            call.smt_answers.emplace_back(CheckedCall::Model{{static_cast<Bits>(needle)}});
        }
    }

    std::set<int64_t> needles{kSmall};
    CheckedCall call{{undeclared(OPR_INT4)},
                     [this](Values values) { return needles.contains(int4_of(values[0])); }};
};

TEST_F(PlausibleNeedles, AreReleasedIfTheSolverRulesOutASmallerOne) {
    call.smt_answers.emplace_back(Impossible{});
    EXPECT_EQ(call.run().reason, Reason::Released);
}

TEST_F(PlausibleNeedles, AreWithheldIfItFindsOne) {
    call.smt_answers.emplace_back(CheckedCall::Model{{kSmall}});
    EXPECT_EQ(call.run().reason, Reason::TooFewPlausible);
}

TEST_F(PlausibleNeedles, FailClosedIfItGivesUp) {
    Verdict verdict = call.run();
    EXPECT_EQ(verdict.reason, Reason::TooFewPlausible);
    EXPECT_EQ(verdict.detail, "too few candidates were found among plausible values");
}

TEST(NumberLine, StaysWithinTheType) {
    EXPECT_EQ(NumberLine({OPR_INT1, 0}).up_to(1000).size(), 256u);
    EXPECT_EQ(NumberLine({OPR_UINT4, 0}).up_to(100).size(), 101u);
    NumberLine finest{OPR_DECIMAL, 38};
    EXPECT_TRUE(finest.up_to(100 * finest.unit()).highest() == highest_rank(OPR_DECIMAL));
}

Verdict judge_word(size_t length, const std::string &word) {
    CheckedCall call({{OPR_TEXT, hidden(OPR_TEXT, any_text(length, ByteSet::range('a', 'h')))}},
                     [=](Values values) { return values[0].find(word) != View::npos; });
    call.path.missing = NotModelled{"no model for the search", 0};
    return call.run();
}

TEST(CommonLetters, CountAsPinnedWhereverTheyStand) {
    EXPECT_EQ(judge_word(6, "bad").reason, Reason::Released);
    Verdict verdict = judge_word(7, "face");
    EXPECT_EQ(verdict.reason, Reason::TooManyPinned);
    EXPECT_EQ(verdict.detail, "4 of 7 hidden bytes are pinned, though not to their places");
}

TEST(CommonLetters, DoNotCountIfTheyAreThereByChance) {
    Limits none_pinned = limits_of(10, 0.01, 0);
    CheckedCall call({{OPR_TEXT, hidden(OPR_TEXT, any_text(300, ByteSet::range('0', '1')), none_pinned)}},
                     [](Values) { return true; });
    EXPECT_EQ(call.run().reason, Reason::Released);
}

class Relations : public testing::Test {
protected:
    // Two numbers from 0 to 99 whose difference lies in this range.
    Reason judge(int64_t least, int64_t most, Relation limit) {
        Limits limits;
        limits.max_relation = limit;
        CheckedCall::Argument number{OPR_INT4, hidden(OPR_INT4, between(0, 99), limits)};
        CheckedCall call({number, number}, [=](Values values) {
            int64_t difference = int4_of(values[1]) - int4_of(values[0]);
            return least <= difference && difference <= most;
        });
        call.path.missing = NotModelled{"no model for the difference", 0};
        Verdict verdict = call.run();
        found = call.check().relation(0);
        return verdict.reason;
    }

    Relation found = Relation::None;
};

TEST_F(Relations, AnOrderIsNone) { EXPECT_EQ(judge(1, 99, Relation::None), Reason::Released); }

TEST_F(Relations, ADifferenceIsReportedOrRefused) {
    EXPECT_EQ(judge(41, 41, Relation::Exact), Reason::Released);
    EXPECT_EQ(found, Relation::Exact);
    EXPECT_EQ(judge(41, 41, Relation::Equality), Reason::RelationKept);
    EXPECT_EQ(judge(41, 43, Relation::Equality), Reason::RelationKept);
}

TEST_F(Relations, EqualityIsExactIfTheResultIsEncrypted) {
    EXPECT_EQ(judge(0, 0, Relation::Equality), Reason::RelationKept);
}

TEST(ValueList, GivesOnePartForEachLength) {
    Bytes values;
    Writer(values).bytes("Ng").bytes("Smith").bytes("Jones").bytes("Kowalczyk").bytes("Jones");
    ValueList list(OPR_TEXT, values);
    EXPECT_TRUE(list.has("Smith"));
    EXPECT_FALSE(list.has("smith"));
    ListPart part = ListPart::read(*list.part_for(any_text(5)));
    ASSERT_EQ(part.members.count, 2u);
    ASSERT_EQ(part.resized.count, 2u);
    EXPECT_EQ((std::set{part.members[0], part.members[1]}), (std::set<View>{"Jones", "Smith"}));
    EXPECT_EQ((std::set{part.resized[0], part.resized[1]}), (std::set<View>{"Kowal", "NgNgN"}));
    EXPECT_NE(part.digest, ListPart::read(*list.part_for(any_text(2))).digest);
}

TEST(ValueList, AddsOnlyADigestToAFootprint) {
    Bytes values, written;
    for (int number = 10'000; number < 20'000; number++) Writer(values).bytes(std::to_string(number));
    Guidance guidance = hidden(OPR_TEXT, any_text(5));
    guidance.listing = Listing::Member;
    guidance.list_part = ValueList(OPR_TEXT, values).part_for(guidance.known);
    guidance.list_digest = ListPart::read(*guidance.list_part).digest;
    Writer writer(written);
    guidance.write(OPR_TEXT, writer);
    EXPECT_LT(written.size(), 100u);
    Reader reader(written);
    EXPECT_EQ(Guidance::read(OPR_TEXT, reader).list_digest, guidance.list_digest);
}

} // namespace
} // namespace opr
