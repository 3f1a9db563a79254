// The parts of a hunt that need no operator: what counts as a failure, the spaces, and the order of inputs.
#include <gtest/gtest.h>

#include <cmath>

#include "hunt/complexity.hpp"
#include "hunt/mutator.hpp"
#include "hunt/simpler.hpp"
#include "hunt/symptom.hpp"
#include "opreplay_runtime/messages/hunt.pb.h"

namespace opr {
namespace {

Bytes float8(double value) {
    Bytes encoded;
    Writer(encoded).fixed(value);
    return encoded;
}

bool differs(Type type, const Bytes &result, const Bytes &expected) {
    return disagreement(type, {}, result, {0, expected}).has_value();
}

TEST(Symptom, ResultsAreComparedExactlyExceptForNaN) {
    EXPECT_FALSE(differs(OPR_FLOAT8, float8(NAN), float8(-NAN)));
    EXPECT_TRUE(differs(OPR_FLOAT8, float8(0.0), float8(-0.0)));
    EXPECT_TRUE(differs(OPR_DECIMAL, from_rank(OPR_DECIMAL, 15, 1), from_rank(OPR_DECIMAL, 150, 2)));
}

TEST(Symptom, AFaultHasItsSiteButAHangHasNone) {
    EXPECT_NE(symptom_of({.fault = OPR_BAD_READ, .site = 1}, {}),
              symptom_of({.fault = OPR_BAD_READ, .site = 2}, {}));
    EXPECT_EQ(symptom_of({.fault = OPR_HANG, .site = 1}, {}), symptom_of({.fault = OPR_HANG, .site = 2}, {}));
    EXPECT_FALSE(symptom_of({.status = 1}, {}));
}

TEST(Space, AMaskHoldsBetweenTheFreeEnds) {
    messages::ArgumentSpace described;
    described.set_mask("X");
    described.mutable_front()->set_free(1);
    described.mutable_front()->set_masked(2);
    Space space(OPR_TEXT, described);
    EXPECT_TRUE(space.contains("éXXrest"));
    EXPECT_FALSE(space.contains("éXarest"));
    EXPECT_EQ(space.marks("aXXb"), Bytes("\0\3\3\0", 4));
}

TEST(Space, ADecimalsRangeHoldsAtEveryScale) {
    messages::ArgumentSpace described;
    described.add_ranges()->set_high(from_rank(OPR_DECIMAL, 15, 1));
    Space space(OPR_DECIMAL, described);
    EXPECT_TRUE(space.contains(from_rank(OPR_DECIMAL, 1500, 3)));
    EXPECT_FALSE(space.contains(from_rank(OPR_DECIMAL, 1501, 3)));
    EXPECT_FALSE(space.contains(from_rank(OPR_DECIMAL, 2, 0)));
}

TEST(Complexity, AnOrdinaryInputComesBeforeAShorterOddOne) {
    Spaces texts{Space(OPR_TEXT, {})}, floats{Space(OPR_FLOAT8, {})};
    EXPECT_LT(complexity_of(texts, {"Müller"}), complexity_of(texts, {"\xFF"}));
    EXPECT_LT(complexity_of(floats, {float8(4837.15)}), complexity_of(floats, {float8(NAN)}));
}

// An operator may be run only on valid encodings.
TEST(Mutator, EveryValueThatItOrTheShrinkerMakesIsValid) {
    Random random(1);
    for (unsigned code = 1; code <= OPR_LAST_TYPE; code++) {
        auto type = static_cast<Type>(code);
        Spaces spaces{Space(type, {}), Space(type, {})};
        Mutator mutator(spaces, {{INT64_MIN, 255}, {1e308}, {"word"}}, random);
        mutator.allow_wild(true);
        Input input;
        mutator.make(input);
        for (unsigned step = 0; step < 2000; step++) {
            mutator.change(input);
            ASSERT_TRUE(contains(spaces, input)) << type_name(type);
            if (step % 200 != 0) continue;
            for (const Input &simpler : simpler_inputs(spaces, input))
                ASSERT_TRUE(contains(spaces, simpler)) << type_name(type);
        }
    }
}

} // namespace
} // namespace opr
