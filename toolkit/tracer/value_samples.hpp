// Counts the real values of each column that are alone: no other value had the same set of footprints.
//
//     age   its calls                     its set
//     17    < 18: yes    < 65: yes        {A, C}     alone
//     30    < 18: no     < 65: yes        {B, C}
//     41    < 18: no     < 65: yes        {B, C}
//
// A column holds its distinct pairs of a value's keyed hash and a footprint. When they become too many, it
// keeps only the values in the lower half of the hashes, as often as needed. The number of halvings at the
// end depends only on the set of all pairs, so neither the order of the calls nor their split among tracers
// changes the result. A value that is alone in its column is alone in every sample, so a sample errs high.
#pragma once

#include "opreplay_runtime/messages/figures.pb.h"
#include "tracer/columns.hpp"

namespace opr {

class ValueSample {
public:
    struct Pair {
        uint64_t value = 0; // Zero marks an empty slot, and is no value's hash.
        uint64_t footprint = 0;

        bool operator==(const Pair &) const = default;
    };

    // The pair may wait until flush(), so that its slot is in the processor's cache by then.
    void add(Pair pair, size_t most_pairs);
    void flush(size_t most_pairs);
    void add(const messages::ColumnSample &other, size_t most_pairs);
    void shrink_to(size_t most_pairs);
    void write(messages::ColumnSample &message) const;
    void count(messages::AloneCount &message) const;

private:
    static constexpr size_t kFirstSlots = 64, kMostWaiting = 16;

    size_t home_of(Pair pair) const;
    // The slot that holds the pair, or else the empty one in which it belongs.
    Pair &slot_of(Pair pair);
    void insert(Pair pair, size_t most_pairs);
    // Drops the pairs above highest_value_.
    void rebuild(size_t slots);

    // A hash table with linear probing, at most half full. It is asked for every argument of every call.
    std::vector<Pair> slots_{kFirstSlots};
    size_t pairs_ = 0;
    std::array<Pair, kMostWaiting> waiting_;
    size_t waiting_pairs_ = 0;
    uint64_t highest_value_ = UINT64_MAX;
};

class ValueSamples {
public:
    static constexpr size_t kMostPairsOfColumn = 1 << 15;

    explicit ValueSamples(const Key &key);

    // Adding the same again changes nothing. `footprint` must be the same number in every tracer.
    void add(const RuledColumn &column, View value, uint64_t footprint);
    // Another tracer's samples, under the same key.
    void add(const messages::ColumnSamples &other);
    messages::ColumnSamples share();
    messages::AloneCounts count_alone();

private:
    ValueSample &sample_of(Type type, const std::string &label);

    uint64_t seed_;
    size_t most_pairs_ = kMostPairsOfColumn;
    std::map<std::pair<Type, std::string>, ValueSample> samples_;
    std::vector<ValueSample *> by_column_number_;
};

} // namespace opr
