// Problems and the sampler. What they give is judged by plain C++, not by the terms that they were given.
#include <gtest/gtest.h>

#include <set>

#include "search/sampler.hpp"
#include "search/unary.hpp"
#include "shorthand.hpp"

namespace opr {
namespace {

using namespace shorthand;
using Values = std::vector<Bytes>;

constexpr int kDraws = 50;
constexpr Style kStyles[] = {Style::Plain, Style::Readable, Style::Wild};

class Sampling : public testing::Test {
protected:
    // Each returns the new argument's variables.
    Term add_int4(Domain domain = any_number(OPR_INT4)) { return add(OPR_INT4, std::move(domain)).front(); }
    std::vector<Term> add(Type type, Domain domain) {
        types_.push_back(type);
        domains_.push_back(std::move(domain));
        return Variables(types_, domain_pointers()).terms_of(terms, types_.size() - 1);
    }
    // The first constraint has the site 0, the next the site 1, and so on.
    void require(Term condition) { path_.push_back({condition, static_cast<uint32_t>(path_.size())}); }
    void require(Term a, Op op, Term b) { require(terms.apply(op, a, b)); }

    const Problem &problem() {
        if (!problem_) problem_.emplace(terms, types_, domain_pointers(), path_, budget_);
        return *problem_;
    }
    Assignment unset() { return Assignment(problem().cells.size(), Sampler::kUnset); }

    // The arguments of those draws that succeed, which must be most of them.
    std::vector<Values> draw(Style style, uint64_t seed = 1) {
        Random random(seed);
        Sampler sampler(problem(), random);
        std::vector<Values> found;
        for (int round = 0; round < kDraws; round++) {
            Assignment assignment = unset();
            if (!sampler.repair(style, assignment)) continue;
            StandIn stand_in;
            problem().spell(assignment, stand_in);
            found.push_back(stand_in.values);
        }
        EXPECT_GT(found.size(), kDraws * 0.8);
        return found;
    }

    bool repair(Assignment &assignment, const std::vector<uint32_t> &frozen = {}) {
        Random random(1);
        return Sampler(problem(), random).repair(Style::Readable, assignment, frozen);
    }

    Terms terms;

private:
    std::vector<const Domain *> domain_pointers() const {
        std::vector<const Domain *> pointers;
        for (const Domain &domain : domains_) pointers.push_back(&domain);
        return pointers;
    }

    std::vector<Type> types_;
    std::vector<Domain> domains_;
    std::vector<Constraint> path_;
    Budget budget_{1};
    std::optional<Problem> problem_;
};

TEST_F(Sampling, SortsConstraintsIntoCellsSetsAndTheRest) {
    auto a = add(OPR_TEXT, any_text(2)), b = add(OPR_TEXT, any_text(2));
    require(a[0], Op::Eq, b[0]);
    require(terms.negate(terms.apply(Op::Ult, a[0], terms.constant('x', 8))));
    require(a[1], Op::Ult, b[1]);
    ASSERT_EQ(problem().cells.size(), 3u);
    EXPECT_EQ(problem().cells[0].bytes, ByteSet::range('x', 0xFF));
    EXPECT_FALSE(problem().cells[0].entangled);
    EXPECT_TRUE(problem().cells[1].entangled && problem().cells[2].entangled);
    ASSERT_EQ(problem().left_over.size(), 1u);
    EXPECT_EQ(problem().left_over[0].site, 2u);
    StandIn stand_in;
    problem().spell({'y', 'c', 'k'}, stand_in);
    EXPECT_EQ(stand_in.values, (Values{"yc", "yk"}));
}

TEST_F(Sampling, BlamesBothSitesOfAConflictBetweenSets) {
    Term a = add_int4(), b = add_int4();
    require(a, Op::Slt, terms.constant(10, 32));
    require(b, Op::Slt, terms.constant(10, 32));
    require(terms.constant(20, 32), Op::Slt, a);
    EXPECT_EQ(problem().conflict(), (std::vector<uint32_t>{2, 0}));
}

TEST_F(Sampling, SeesAConflictBetweenFixedValues) {
    Term a = add_int4(between(9, 9)), b = add_int4(between(3, 3));
    require(b, Op::Slt, a);
    require(a, Op::Slt, b);
    Random random(1);
    EXPECT_EQ(Sampler(problem(), random).conflict(), 1u);
    Assignment assignment = unset();
    EXPECT_FALSE(repair(assignment));
}

TEST_F(Sampling, MeetsRelationsBetweenNumbersInEveryStyle) {
    Term a = add_int4(), b = add_int4(between(-500, 500)), c = add_int4();
    require(a, Op::Slt, b);
    require(c, Op::Slt, a);
    for (Style style : kStyles) {
        for (const Values &values : draw(style)) {
            EXPECT_LT(int4_of(values[2]), int4_of(values[0]));
            EXPECT_LT(int4_of(values[0]), int4_of(values[1]));
            EXPECT_LE(std::abs(int4_of(values[1])), 500);
        }
    }
}

// Only 'a' leaves room for the rest, so nearly every draw must go back and change the first byte.
TEST_F(Sampling, RetreatsToAnEarlierCell) {
    auto first = add(OPR_TEXT, any_text(1, ByteSet::range('a', 'h')));
    auto second = add(OPR_TEXT, any_text(1, ByteSet::range('a', 'b')));
    require(first[0], Op::Ult, second[0]);
    for (const Values &values : draw(Style::Plain)) EXPECT_EQ(values, (Values{"a", "b"}));
}

TEST_F(Sampling, GivesUpOnWhatCannotHold) {
    Term a = add_int4(), b = add_int4(), c = add_int4();
    require(a, Op::Slt, b);
    require(b, Op::Slt, c);
    require(c, Op::Slt, a);
    Assignment assignment = unset();
    EXPECT_FALSE(repair(assignment));
}

TEST_F(Sampling, ChangesOnlyWhatItMust) {
    Term a = add_int4(), b = add_int4();
    add_int4(between(0, 9));
    require(a, Op::Slt, b);
    Assignment valid{5, 6, 7}, broken{5, 4, 7}, outside{5, 6, 77};
    ASSERT_TRUE(repair(valid) && repair(broken) && repair(outside));
    EXPECT_TRUE(valid == (Assignment{5, 6, 7}));
    EXPECT_TRUE(broken[0] == 5 && broken[1] > 5 && broken[2] == 7);
    EXPECT_TRUE(outside[0] == 5 && outside[1] == 6 && outside[2] <= 9);
}

TEST_F(Sampling, NeverChangesAFrozenCell) {
    Term a = add_int4(), b = add_int4(between(0, 999));
    require(a, Op::Slt, b);
    Assignment second_frozen{900, 400}, both_frozen{900, 400}, outside{900, 1000};
    ASSERT_TRUE(repair(second_frozen, {1}));
    EXPECT_TRUE(second_frozen[0] < 400 && second_frozen[1] == 400);
    EXPECT_FALSE(repair(both_frozen, {0, 1}));
    EXPECT_FALSE(repair(outside, {1}));
}

TEST_F(Sampling, DependsOnTheSeedAlone) {
    Term a = add_int4(), b = add_int4();
    add(OPR_TEXT, any_text(5));
    require(a, Op::Slt, b);
    std::vector<Values> first = draw(Style::Wild, 7);
    EXPECT_NE(draw(Style::Wild, 8), first);
    EXPECT_EQ(draw(Style::Wild, 7), first);
    EXPECT_EQ(std::set(first.begin(), first.end()).size(), first.size());
}

TEST_F(Sampling, IsPlainWhereThePathAllows) {
    auto text = add(OPR_TEXT, any_text(3));
    add_int4();
    require(text[0], Op::Ult, terms.constant('A', 8));
    for (const Values &values : draw(Style::Plain)) {
        EXPECT_TRUE(std::isdigit(values[0][0]) && std::islower(values[0][1]) && std::islower(values[0][2]))
            << values[0];
        EXPECT_TRUE(int4_of(values[1]) >= 2 && int4_of(values[1]) <= 9999);
    }
}

TEST_F(Sampling, BuildsAWholeCharacterAroundAHighByte) {
    auto text = add(OPR_TEXT, any_text(3));
    require(terms.constant(0x7F, 8), Op::Ult, text[0]);
    for (const Values &values : draw(Style::Readable)) {
        EXPECT_TRUE(ByteSet::range(0xC3, 0xC5).has(values[0][0]));
        EXPECT_TRUE(ByteSet::range(0x80, 0xBF).has(values[0][1]));
        EXPECT_TRUE(ByteSet::range(' ', '~').has(values[0][2]));
    }
}

TEST_F(Sampling, DrawsCardNumbersThatPassTheLuhnCheck) {
    Domain card = any_text(16, ByteSet::range('0', '9'));
    card.luhn = true;
    add(OPR_TEXT, card);
    for (const Values &values : draw(Style::Plain))
        EXPECT_EQ(luhn_remainder(card, values[0]), 0u) << values[0];
}

} // namespace
} // namespace opr
