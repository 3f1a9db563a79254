#include "tracer/value_samples.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace opr {
namespace {

// A log with many columns shares this many pairs out among them. A pair takes 32 bytes of its table.
constexpr size_t kMostPairsInAll = 1 << 21, kFewestPairsOfColumn = 1 << 6;
constexpr size_t kSlotsForEachPair = 8;

} // namespace

size_t ValueSample::home_of(Pair pair) const {
    // Both numbers are hashes already. The lowest bit of a value's is always set, so it is left out.
    return ((pair.value ^ pair.footprint) >> 1) & (slots_.size() - 1);
}

void ValueSample::add(Pair pair, size_t most_pairs) {
    if (pair.value > highest_value_) return;
    __builtin_prefetch(&slots_[home_of(pair)]);
    waiting_[waiting_pairs_++] = pair;
    if (waiting_pairs_ == kMostWaiting) flush(most_pairs);
}

void ValueSample::flush(size_t most_pairs) {
    for (Pair pair : std::span(waiting_).first(std::exchange(waiting_pairs_, 0))) {
        // Most pairs are known already, and are in the first slot that is tried.
        if (slots_[home_of(pair)] == pair) continue;
        if (pair.value <= highest_value_) insert(pair, most_pairs);
    }
}

ValueSample::Pair &ValueSample::slot_of(Pair pair) {
    for (size_t at = home_of(pair);; at++) {
        Pair &slot = slots_[at & (slots_.size() - 1)];
        if (slot == pair || slot.value == 0) return slot;
    }
}

void ValueSample::insert(Pair pair, size_t most_pairs) {
    Pair &slot = slot_of(pair);
    if (slot.value != 0) return;
    slot = pair;
    pairs_++;
    shrink_to(most_pairs);
    // A sparse table is quicker, so it grows early, up to twice the most pairs.
    if (kSlotsForEachPair * pairs_ > slots_.size() && slots_.size() < 2 * most_pairs)
        rebuild(2 * slots_.size());
}

void ValueSample::shrink_to(size_t most_pairs) {
    while (pairs_ > most_pairs) {
        highest_value_ /= 2;
        rebuild(slots_.size());
    }
    if (slots_.size() > 2 * most_pairs) rebuild(2 * most_pairs);
}

void ValueSample::rebuild(size_t slots) {
    std::vector<Pair> old = std::exchange(slots_, std::vector<Pair>(slots));
    pairs_ = 0;
    for (Pair pair : old) {
        if (pair.value == 0 || pair.value > highest_value_) continue;
        slot_of(pair) = pair;
        pairs_++;
    }
}

void ValueSample::add(const messages::ColumnSample &other, size_t most_pairs) {
    if (other.values_size() != other.footprints_size()) throw BadInput("a sample of values is damaged");
    if (other.highest_value() < highest_value_) {
        highest_value_ = other.highest_value();
        rebuild(slots_.size());
    }
    for (int at = 0; at < other.values_size(); at++)
        add({other.values(at), other.footprints(at)}, most_pairs);
}

void ValueSample::write(messages::ColumnSample &message) const {
    message.set_highest_value(highest_value_);
    for (Pair pair : slots_) {
        if (pair.value == 0) continue;
        message.add_values(pair.value);
        message.add_footprints(pair.footprint);
    }
}

void ValueSample::count(messages::AloneCount &message) const {
    std::vector<Pair> pairs = slots_;
    std::erase_if(pairs, [](Pair pair) { return pair.value == 0; });
    std::ranges::sort(pairs, {}, &Pair::value);
    // The sum of a value's footprints stands for their set, since each is a hash and occurs only once.
    std::vector<uint64_t> sets;
    for (size_t at = 0; at < pairs.size(); at++) {
        if (at == 0 || pairs[at].value != pairs[at - 1].value) sets.push_back(0);
        sets.back() += pairs[at].footprint;
    }
    std::ranges::sort(sets);
    uint64_t alone = 0;
    for (size_t at = 0; at < sets.size(); at++) {
        bool like_previous = at > 0 && sets[at - 1] == sets[at];
        bool like_next = at + 1 < sets.size() && sets[at + 1] == sets[at];
        alone += !like_previous && !like_next;
    }
    message.set_values(sets.size());
    message.set_alone(alone);
    message.set_halvings(static_cast<uint32_t>(std::countl_zero(highest_value_)));
}

ValueSamples::ValueSamples(const Key &key)
    : seed_(Reader(key.derive("value sample").view()).fixed<uint64_t>()) {}

ValueSample &ValueSamples::sample_of(Type type, const std::string &label) {
    ValueSample &sample = samples_[{type, label}];
    size_t share = std::bit_floor(kMostPairsInAll / samples_.size());
    share = std::clamp(share, kFewestPairsOfColumn, kMostPairsOfColumn);
    if (share < most_pairs_) {
        most_pairs_ = share;
        for (auto &[column, other] : samples_) other.shrink_to(most_pairs_);
    }
    return sample;
}

void ValueSamples::add(const RuledColumn &column, View value, uint64_t footprint) {
    if (column.number >= by_column_number_.size()) by_column_number_.resize(column.number + 1);
    ValueSample *&sample = by_column_number_[column.number];
    if (!sample) sample = &sample_of(column.type, column.label);
    sample->add({XXH3_64bits_withSeed(value.data(), value.size(), seed_) | 1, footprint}, most_pairs_);
}

void ValueSamples::add(const messages::ColumnSamples &other) {
    for (const messages::ColumnSample &column : other.columns()) {
        ValueSample &sample = sample_of(static_cast<Type>(column.type()), column.label());
        sample.add(column, most_pairs_);
    }
}

messages::ColumnSamples ValueSamples::share() {
    messages::ColumnSamples shared;
    for (auto &[column, sample] : samples_) {
        sample.flush(most_pairs_);
        messages::ColumnSample &message = *shared.add_columns();
        message.set_type(column.first);
        message.set_label(column.second);
        sample.write(message);
    }
    return shared;
}

messages::AloneCounts ValueSamples::count_alone() {
    messages::AloneCounts counts;
    for (auto &[column, sample] : samples_) {
        sample.flush(most_pairs_);
        messages::AloneCount &message = *counts.add_columns();
        message.set_type(column.first);
        message.set_label(column.second);
        sample.count(message);
    }
    return counts;
}

} // namespace opr
