// The release check as a whole: which paths it lets through, and that it withholds whatever it cannot prove.
#include <gtest/gtest.h>

#include <cmath>

#include "checked_call.hpp"
#include "search/unary.hpp"
#include "shorthand.hpp"
#include "worker/measure.hpp"

namespace opr {
namespace {

using namespace shorthand;
using Values = CheckedCall::Values;
using Sites = std::vector<uint32_t>;

CheckedCall::Argument int4(Domain known = any_number(OPR_INT4), Limits limits = {}) {
    return {OPR_INT4, hidden(OPR_INT4, std::move(known), limits)};
}

CheckedCall::Argument text(size_t length) { return {OPR_TEXT, hidden(OPR_TEXT, any_text(length))}; }

CheckedCall::Branch takes(const Ranks &ranks) {
    return [=](Values values) { return ranks.has(int4_of(values[0])); };
}

void require_among(CheckedCall &call, const Ranks &ranks) {
    call.require(is_among(call.terms(), OPR_INT4, call.variable(0), ranks));
}

// The verdict on a path that one int4 takes exactly if it is among `ranks`.
Verdict judge_set(const Ranks &ranks, const CheckedCall::Argument &argument = int4()) {
    CheckedCall call({argument}, takes(ranks));
    require_among(call, ranks);
    Verdict verdict = call.run();
    EXPECT_EQ(call.smt_queries, 0u);
    return verdict;
}

Verdict judge_prefix(size_t length, View prefix) {
    CheckedCall call({text(length)}, [=](Values values) { return values[0].starts_with(prefix); });
    for (uint32_t at = 0; at < prefix.size(); at++)
        call.require(is_among(call.terms(), call.variable(0, at), ByteSet::of(prefix[at])));
    return call.run();
}

Verdict judge_equality(const CheckedCall::Argument &first, const CheckedCall::Argument &second) {
    CheckedCall call({first, second}, [](Values values) { return values[0] == values[1]; });
    for (uint32_t at = 0; at < std::max<size_t>(1, first.guidance.known.bytes.size()); at++)
        call.require(call.terms().apply(Op::Eq, call.variable(0, at), call.variable(1, at)));
    return call.run();
}

TEST(ReleaseLimits, NineCandidatesAreTooFewAndTenAreEnough) {
    Verdict nine = judge_set({100, 108});
    EXPECT_EQ(nine.reason, Reason::TooFewCandidates);
    EXPECT_EQ(nine.detail, "the path leaves 9 of the 10 candidates that are needed");
    EXPECT_EQ(judge_set({100, 109}).reason, Reason::Released);
}

TEST(ReleaseLimits, ComeFromTheRule) {
    auto strict = int4(any_number(OPR_INT4), limits_of(200, 0.01, 0.5));
    EXPECT_EQ(judge_set({1, 199}, strict).reason, Reason::TooFewCandidates);
    EXPECT_EQ(judge_set({1, 200}, strict).reason, Reason::Released);
}

TEST(ReleaseLimits, ManyCandidatesInANarrowSpanAreWithheld) {
    EXPECT_EQ(judge_set({4'950'001, 5'000'000}).reason, Reason::SpanTooNarrow);
    EXPECT_EQ(judge_set({4'950'000, 5'000'000}).reason, Reason::Released);
    EXPECT_EQ(judge_set(Ranks(-5'000'100, -5'000'000) | Ranks(5'000'000, 5'000'100)).reason,
              Reason::SpanTooNarrow);
}

TEST(ReleaseLimits, CountOnlyWhatTheRuleLeavesOpen) {
    EXPECT_EQ(judge_set({55, 1'000'000}).reason, Reason::Released);
    EXPECT_EQ(judge_set({55, 1'000'000}, int4(between(40, 59))).reason, Reason::TooFewCandidates);
    EXPECT_EQ(judge_set({0, 1'000'000}, int4(between(40, 44))).reason, Reason::Released);
}

TEST(ReleaseLimits, CountOnlyTheMembersOfAList) {
    Domain listed = between(10, 40);
    for (Wide rank : {10, 20, 30, 40}) listed.members.push_back(from_rank(OPR_INT4, rank));
    EXPECT_EQ(judge_set({0, 40}, int4(listed)).reason, Reason::Released);
    EXPECT_EQ(judge_set({0, 39}, int4(listed)).detail,
              "the path leaves 3 of the 4 candidates that are needed");
}

TEST(ReleaseOfPinnedValues, NamesTheArgumentAndTheSiteButNotTheValue) {
    CheckedCall call({int4(), int4()},
                     [](Values values) { return int4_of(values[0]) >= 0 && int4_of(values[1]) == 4711; });
    require_among(call, {0, INT32_MAX});
    call.require(is_among(call.terms(), OPR_INT4, call.variable(1), {4711, 4711}));
    Verdict verdict = call.run();
    EXPECT_EQ(verdict.reason, Reason::TooFewCandidates);
    EXPECT_EQ(verdict.argument, 1);
    EXPECT_EQ(verdict.sites, Sites{1});
    EXPECT_EQ(verdict.detail, "the path leaves 1 of the 10 candidates that are needed");
    EXPECT_TRUE(verdict.stand_in.values.empty());
}

TEST(ReleaseOfPinnedValues, AllowsHalfOfAText) {
    EXPECT_EQ(judge_prefix(8, "diab").reason, Reason::Released);
    Verdict verdict = judge_prefix(8, "diabe");
    EXPECT_EQ(verdict.reason, Reason::TooManyPinned);
    EXPECT_EQ(verdict.detail, "5 of 8 hidden characters are pinned");
    EXPECT_EQ(judge_prefix(8, "diabetes").reason, Reason::TooFewCandidates);
}

TEST(ReleaseOfPinnedValues, WithholdsATextThatMatchesInEitherCase) {
    CheckedCall call({text(6)},
                     [](Values values) { return strncasecmp(values[0].data(), "asthma", 6) == 0; });
    for (uint32_t at = 0; at < 6; at++)
        call.require(is_among(call.terms(), call.variable(0, at),
                              ByteSet::of("asthma"[at]) | ByteSet::of("ASTHMA"[at])));
    EXPECT_EQ(call.run().detail, "6 of 6 hidden characters are pinned");
}

TEST(ReleaseOfRelations, AllowsTwoHiddenValuesToBeEqual) {
    EXPECT_EQ(judge_equality(int4(), int4()).reason, Reason::Released);
    EXPECT_EQ(judge_equality(text(12), text(12)).reason, Reason::Released);
}

TEST(ReleaseOfRelations, WithholdsAValueThatEqualsAKnownOne) {
    auto constant = int4(between(4711, 4711));
    constant.guidance.is_public = true;
    for (const auto &known : {constant, int4(between(40, 44))}) {
        Verdict verdict = judge_equality(known, int4());
        EXPECT_EQ(verdict.reason, Reason::TooFewCandidates);
        EXPECT_EQ(verdict.argument, 1);
    }
}

TEST(ReleaseOfRelations, AllowsAnOrderAndKeepsOnlyWitnessesOfIt) {
    CheckedCall call({int4(), int4(between(0, 99))},
                     [](Values values) { return int4_of(values[0]) < int4_of(values[1]); });
    call.require(call.terms().apply(Op::Slt, call.variable(0), call.variable(1)));
    EXPECT_EQ(call.run().reason, Reason::Released);
    EXPECT_EQ(call.check().evidence(0).distinct().size(), 10u);
    for (const Bytes &value : call.check().evidence(0).distinct()) EXPECT_LT(int4_of(value), 99);
}

TEST(ReleaseOfRelations, WithholdsAProductThatPinsBothFactors) {
    CheckedCall call({int4(between(0, 127)), int4(between(0, 127))},
                     [](Values values) { return int4_of(values[0]) * int4_of(values[1]) == 53 * 61; });
    Terms &terms = call.terms();
    Term product = terms.apply(Op::Mul, call.variable(0), call.variable(1));
    call.require(terms.apply(Op::Eq, product, terms.constant(53 * 61, 32)));
    EXPECT_EQ(call.run().detail, "the path leaves 2 of the 10 candidates that are needed");
    EXPECT_EQ(call.check().exact_count(1), 2u);
}

TEST(ReleaseFailsClosed, WhenTheConstraintsAllowMoreThanTheOperator) {
    CheckedCall call({int4()}, takes({100, 104}));
    require_among(call, {100, 199});
    EXPECT_EQ(call.run().detail, "the path leaves 5 of the 10 candidates that are needed");
}

TEST(ReleaseFailsClosed, WhenTheConstraintsContradictEachOther) {
    CheckedCall call({int4()}, takes({0, 1000}));
    require_among(call, {0, 1000});
    require_among(call, {2000, 3000});
    EXPECT_EQ(call.run().reason, Reason::NotVerified);
}

// Only this value has its hash, and no guess comes upon it.
constexpr uint32_t kNeedle = 1'234'567'891, kMultiplier = 0x9E3779B1;
constexpr uint32_t hash(uint32_t value) { return (value ^ value >> 7) * kMultiplier; }

class ReleaseOfANeedle : public testing::Test {
protected:
    ReleaseOfANeedle() {
        Terms &terms = call.terms();
        Term value = call.variable(0);
        Term mixed = terms.apply(Op::Xor, value, terms.apply(Op::LShr, value, terms.constant(7, 32)));
        Term hashed = terms.apply(Op::Mul, mixed, terms.constant(kMultiplier, 32));
        call.require(terms.apply(Op::Eq, hashed, terms.constant(hash(kNeedle), 32)));
    }

    CheckedCall call{{int4()}, takes({kNeedle, kNeedle})};
};

TEST_F(ReleaseOfANeedle, FailsClosedWhenTheSolverGivesUp) {
    EXPECT_EQ(call.run().reason, Reason::Unsolved);
    EXPECT_EQ(call.smt_queries, 1u);
}

TEST_F(ReleaseOfANeedle, FailsClosedWhenTheSolverGivesUpOnASecondWitness) {
    call.smt_answers = {CheckedCall::Model{{kNeedle}}};
    Verdict verdict = call.run();
    EXPECT_EQ(verdict.reason, Reason::Unsolved);
    EXPECT_EQ(verdict.argument, 0);
}

TEST_F(ReleaseOfANeedle, IsRefusedWhenTheSolverProvesItAlone) {
    call.smt_answers = {CheckedCall::Model{{kNeedle}}, Impossible{}};
    EXPECT_EQ(call.run().reason, Reason::TooFewCandidates);
}

TEST_F(ReleaseOfANeedle, FailsClosedWhenTheSolversModelsTakeAnotherPath) {
    for (Bits wrong = 1; wrong <= 20; wrong++) call.smt_answers.emplace_back(CheckedCall::Model{{wrong}});
    EXPECT_EQ(call.run().reason, Reason::NotVerified);
}

TEST_F(ReleaseOfANeedle, FailsClosedWhenTheSolverRulesOutTheSecretItself) {
    call.smt_answers = {Impossible{}};
    EXPECT_EQ(call.run().reason, Reason::NotVerified);
}

Verdict judge_without_a_model(const Ranks &ranks) {
    CheckedCall call({int4()}, takes(ranks));
    call.path.missing = NotModelled{"no model for sin", 9};
    return call.run();
}

TEST(ReleaseWithoutAModel, NeedsAsManyWitnesses) {
    EXPECT_EQ(judge_without_a_model({0, 5000}).reason, Reason::Released);
    Verdict verdict = judge_without_a_model({0, 8});
    EXPECT_EQ(verdict.reason, Reason::NoModel);
    EXPECT_EQ(verdict.sites, Sites{9});
}

TEST(Measure, IsExactWhereTheSetsTellAll) {
    CheckedCall call({int4()}, takes({0, 1023}));
    require_among(call, {0, 1023});
    ASSERT_TRUE(call.run().released());
    Measure measure = measure_argument(call.check(), 0);
    EXPECT_EQ(measure.figure.precision, Precision::Exact);
    EXPECT_FLOAT_EQ(measure.figure.candidate_bits, 10);
    EXPECT_DOUBLE_EQ(measure.most_bits, 22);
}

TEST(Measure, HoldsMaxBitsAgainstMoreThanAnEstimate) {
    Limits limits;
    limits.max_bits = 8;
    CheckedCall call({int4(any_number(OPR_INT4), limits)},
                     [](Values values) { return int4_of(values[0]) % 8 == 0; });
    call.path.missing = NotModelled{"no model for fmod", 0};
    ASSERT_TRUE(call.run().released());
    Measure measure = measure_argument(call.check(), 0);
    EXPECT_EQ(measure.figure.precision, Precision::Estimate);
    EXPECT_NEAR(measure.figure.path_bits, 3, 0.3);
    EXPECT_GT(measure.most_bits, std::max<double>(3, measure.figure.path_bits + 0.1));
}

} // namespace
} // namespace opr
