#include "tracer/value_samples.hpp"

#include <gtest/gtest.h>

#include <random>

namespace opr {
namespace {

const Key kKey{Bytes(32, 'k')};

RuledColumn column_numbered(uint32_t number) {
    return {number, OPR_TEXT, "t.c" + std::to_string(number), true, nullptr};
}

// Footprints reach the samples as hashes.
uint64_t footprint(uint64_t number) { return std::mt19937_64(number)(); }

TEST(ValueSamples, CountSetsOfFootprintsAndNotCalls) {
    ValueSamples samples(kKey);
    RuledColumn column = column_numbered(0);
    std::vector<std::pair<View, int>> calls{{"17", 1}, {"17", 3}, {"30", 2}, {"30", 3},
                                            {"41", 3}, {"41", 2}, {"41", 2}, {"70", 2}};
    for (auto [value, number] : calls) samples.add(column, value, footprint(number));
    messages::AloneCount count = samples.count_alone().columns(0);
    EXPECT_EQ(count.values(), 4U);
    EXPECT_EQ(count.alone(), 2U);
    EXPECT_EQ(count.halvings(), 0U);
}

TEST(ValueSamples, GiveOneEstimateHoweverTheCallsAreSplit) {
    constexpr int kValues = 3 * ValueSamples::kMostPairsOfColumn, kOneAloneIn = 10;
    RuledColumn column = column_numbered(0);
    std::mt19937_64 random(1);
    uint64_t common = random();
    ValueSamples whole(kKey), small(kKey), large(kKey);
    for (int value = 0; value < kValues; value++) {
        uint64_t own = value % kOneAloneIn == 0 ? random() : common;
        whole.add(column, std::to_string(value), own);
        (value % 7 == 0 ? small : large).add(column, std::to_string(value), own);
    }
    messages::ColumnSamples of_small = small.share();
    small.add(large.share());
    large.add(of_small);
    large.add(of_small);
    EXPECT_EQ(small.count_alone().SerializeAsString(), whole.count_alone().SerializeAsString());
    EXPECT_EQ(large.count_alone().SerializeAsString(), whole.count_alone().SerializeAsString());

    messages::AloneCount count = whole.count_alone().columns(0);
    EXPECT_EQ(count.halvings(), 2U);
    EXPECT_NEAR(static_cast<double>(count.values() << count.halvings()) / kValues, 1, 0.03);
    EXPECT_NEAR(static_cast<double>(count.alone()) / static_cast<double>(count.values()), 1.0 / kOneAloneIn,
                0.01);
}

TEST(ValueSamples, ShrinkAsColumnsAreAdded) {
    ValueSamples samples(kKey);
    RuledColumn first = column_numbered(0);
    for (int value = 0; value < 3000; value++) samples.add(first, std::to_string(value), 1);
    EXPECT_EQ(samples.count_alone().columns(0).values(), 3000U);
    for (uint32_t number = 1; number < 1024; number++) samples.add(column_numbered(number), "", 1);
    EXPECT_EQ(samples.count_alone().columns(0).halvings(), 1U);
}

TEST(ValueSamples, DropAValueWithMoreFootprintsThanFit) {
    ValueSamples samples(kKey);
    RuledColumn column = column_numbered(0);
    std::mt19937_64 random(1);
    for (size_t call = 0; call < 2 * ValueSamples::kMostPairsOfColumn; call++)
        samples.add(column, "0", random());
    messages::AloneCount count = samples.count_alone().columns(0);
    EXPECT_EQ(count.values(), 0U);
    EXPECT_GT(count.halvings(), 0U);
}

} // namespace
} // namespace opr
