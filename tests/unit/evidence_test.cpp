// The limits of the release check, on candidates that are simply given.
#include <gtest/gtest.h>

#include <cmath>

#include "shorthand.hpp"
#include "worker/evidence.hpp"

namespace opr {
namespace {

using namespace shorthand;

constexpr std::optional<Reason> kEnough = std::nullopt;
constexpr Wide kDay = 86'400'000'000;
// With these, two candidates are enough, so that only the span or the pinned characters decide.
const Limits kTwoWillDo = limits_of(2, 0.01, 0.5);

std::optional<Reason> judge_numbers(Type type, const Guidance &guidance, const std::vector<Wide> &ranks) {
    Evidence evidence(type, guidance);
    for (Wide rank : ranks) evidence.add(from_rank(type, rank));
    return evidence.lacking();
}

std::optional<Reason> judge_span(Type type, const std::vector<Wide> &ranks) {
    return judge_numbers(type, hidden(type, any_number(type), kTwoWillDo), ranks);
}

std::optional<Reason> judge_floats(std::initializer_list<double> values) {
    std::vector<Wide> ranks;
    for (double value : values) ranks.push_back(float_rank(OPR_FLOAT8, value));
    return judge_span(OPR_FLOAT8, ranks);
}

// Returns what is lacking in words, or "enough".
std::string judge_texts(const Domain &known, const std::vector<Bytes> &texts, Limits limits = kTwoWillDo) {
    Guidance guidance = hidden(OPR_TEXT, known, limits);
    Evidence evidence(OPR_TEXT, guidance);
    for (const Bytes &text : texts) evidence.add(text);
    return evidence.lacking() ? evidence.explain() : "enough";
}

TEST(Evidence, NeedsTenDistinctCandidatesByDefault) {
    Guidance guidance = hidden(OPR_INT4, any_number(OPR_INT4));
    Evidence evidence(OPR_INT4, guidance);
    for (Wide rank = 1; rank <= 9; rank++) EXPECT_TRUE(evidence.add(from_rank(OPR_INT4, rank)));
    EXPECT_FALSE(evidence.add(from_rank(OPR_INT4, 9)));
    EXPECT_EQ(evidence.lacking(), Reason::TooFewCandidates);
    EXPECT_EQ(evidence.explain(), "the path leaves 9 of the 10 candidates that are needed");
    EXPECT_FALSE(evidence.wanted().has(9));
    EXPECT_TRUE(evidence.wanted().has(10));
    evidence.add(from_rank(OPR_INT4, 10));
    EXPECT_EQ(evidence.lacking(), kEnough);
}

TEST(Evidence, AsksForAllOfADomainThatIsSmallerThanTheLimit) {
    EXPECT_EQ(judge_numbers(OPR_BOOL, hidden(OPR_BOOL, between(0, 1)), {1}), Reason::TooFewCandidates);
    EXPECT_EQ(judge_numbers(OPR_BOOL, hidden(OPR_BOOL, between(0, 1)), {0, 1}), kEnough);
    EXPECT_EQ(judge_numbers(OPR_INT4, hidden(OPR_INT4, between(5, 7)), {5, 7}), Reason::TooFewCandidates);
    EXPECT_EQ(judge_numbers(OPR_INT4, hidden(OPR_INT4, between(5, 7)), {5, 6, 7}), kEnough);
}

TEST(Evidence, AsksNothingOfAPublicArgument) {
    Guidance guidance = hidden(OPR_INT4, between(7, 7));
    EXPECT_EQ(judge_numbers(OPR_INT4, guidance, {}), Reason::TooFewCandidates);
    guidance.is_public = true;
    EXPECT_EQ(judge_numbers(OPR_INT4, guidance, {}), kEnough);
}

TEST(Evidence, NeedsASpanOfOnePercent) {
    EXPECT_EQ(judge_span(OPR_INT4, {9901, 10'000}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_span(OPR_INT4, {9900, 10'000}), kEnough);
    EXPECT_EQ(judge_span(OPR_INT4, {-9901, -10'000}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_span(OPR_INT4, {-9900, -10'000}), kEnough);
    EXPECT_EQ(judge_floats({0.995, 1}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_floats({0.98, 1}), kEnough);
}

TEST(Evidence, TakesTheSpanFromTheRule) {
    auto with_span = [](double span) {
        return hidden(OPR_INT4, any_number(OPR_INT4), limits_of(2, span, 1));
    };
    EXPECT_EQ(judge_numbers(OPR_INT4, with_span(0.5), {51, 100}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_numbers(OPR_INT4, with_span(0.5), {50, 100}), kEnough);
    EXPECT_EQ(judge_numbers(OPR_INT4, with_span(0), {9999, 10'000}), kEnough);
}

TEST(Evidence, DoesNotTakeAValueAndItsNegativeForASpan) {
    EXPECT_EQ(judge_span(OPR_INT4, {5'000'000, -5'000'000}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_floats({52'000.5, -52'000.5}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_floats({0.0, -0.0}), Reason::SpanTooNarrow);
}

TEST(Evidence, LeavesInfinitiesAndNanOutOfTheSpan) {
    EXPECT_EQ(judge_floats({52'000, INFINITY, -INFINITY, NAN}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_span(OPR_DATE, {9000, lowest_rank(OPR_DATE), highest_rank(OPR_DATE)}),
              Reason::SpanTooNarrow);
}

TEST(Evidence, NeedsThirtyDaysOfDatesAndTimestamps) {
    EXPECT_EQ(judge_span(OPR_DATE, {1, 30}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_span(OPR_DATE, {9000, 9030}), kEnough);
    EXPECT_EQ(judge_span(OPR_DATE, {-15, 15}), kEnough);
    EXPECT_EQ(judge_span(OPR_TIMESTAMP, {0, 30 * kDay - 1}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_span(OPR_TIMESTAMP, {0, 30 * kDay}), kEnough);
}

TEST(Evidence, NeedsBothEndsOfADomainThatIsAlreadyNarrow) {
    Guidance bucket = hidden(OPR_INT4, between(5'000'000, 5'000'099), kTwoWillDo);
    EXPECT_EQ(judge_numbers(OPR_INT4, bucket, {5'000'000, 5'000'098}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_numbers(OPR_INT4, bucket, {5'000'001, 5'000'099}), Reason::SpanTooNarrow);
    EXPECT_EQ(judge_numbers(OPR_INT4, bucket, {5'000'000, 5'000'099}), kEnough);
}

// The search looks only among the wanted values, so leaving out one that would do would withhold a safe call.
TEST(Evidence, WantsEveryValueThatWouldCompleteTheSpan) {
    Guidance guidance = hidden(OPR_INT2, any_number(OPR_INT2), kTwoWillDo);
    Evidence evidence(OPR_INT2, guidance);
    for (Wide rank : {2000, 2004}) evidence.add(from_rank(OPR_INT2, rank));
    Ranks wanted = evidence.wanted();
    EXPECT_FALSE(wanted.has(2002) || wanted.has(-2002));
    for (int rank = -2100; rank <= 2100; rank++) {
        bool completes = judge_numbers(OPR_INT2, guidance, {2000, 2004, rank}) == kEnough;
        EXPECT_TRUE(!completes || wanted.has(rank)) << rank;
    }
}

TEST(Evidence, LetsHalfOfATextBePinned) {
    EXPECT_EQ(judge_texts(any_text(4), {"abcd", "abef", "abgh"}), "enough");
    EXPECT_EQ(judge_texts(any_text(4), {"abcd", "abce", "abcf"}), "3 of 4 hidden characters are pinned");
    EXPECT_EQ(judge_texts(any_text(4), {"abcd", "aefg", "ahij"}, limits_of(2, 0, 0)),
              "1 of 4 hidden characters are pinned");
}

TEST(Evidence, CountsALetterInEitherCaseAsPinned) {
    EXPECT_EQ(judge_texts(any_text(3), {"hiv", "HIV", "Hiv", "hIV"}), "3 of 3 hidden characters are pinned");
}

TEST(Evidence, LeavesOutWhatTheRuleAlreadyKeeps) {
    Domain known = any_text(5);
    for (size_t at = 0; at < 3; at++) known.bytes[at] = ByteSet::of('5');
    EXPECT_EQ(judge_texts(known, {"555ab", "555ac", "555ad"}), "enough");
    EXPECT_EQ(judge_texts(known, {"555ab", "555ac"}), "2 of 2 hidden characters are pinned");
    EXPECT_EQ(judge_texts(any_text(2, ByteSet::range('0', '1')), {"00", "11"}), "enough");
}

TEST(Evidence, HoldsTheLimitForCharactersAndForBytes) {
    EXPECT_EQ(judge_texts(any_text(5), {"€ab", "€cd", "€ef"}), "3 of 5 hidden bytes are pinned");
    EXPECT_EQ(judge_texts(any_text(5), {"ab€", "ab中", "ab가"}), "2 of 3 hidden characters are pinned");
}

} // namespace
} // namespace opr
