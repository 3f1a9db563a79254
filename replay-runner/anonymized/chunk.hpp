// A chunk of an anonymized log: a table of distinct stand-ins, and the calls that use them.
#pragma once

#include <cassert>
#include <unordered_map>

#include "anonymized/entry.hpp"

namespace opr::anonymized {

// Limits on one chunk. The size is that before compression.
constexpr size_t kLargestChunk = size_t{256} << 20;
constexpr size_t kMostCalls = size_t{1} << 22;
constexpr size_t kMostEntries = size_t{1} << 20;
constexpr uint64_t kPositions = uint64_t{1} << 62;

class ChunkBuilder {
public:
    // Takes Entry::serialize(), and returns its number in this chunk. Equal entries get one number.
    uint32_t add_entry(View serialized);

    // Positions must rise.
    void add_call(uint64_t position, uint32_t entry) {
        if (calls_++ == 0) first_ = next_ = position;
        assert(position >= next_ && entry < table_.size());
        Writer(gaps_).number(position - next_);
        Writer(uses_).number(entry);
        next_ = position + 1;
    }

    // Whether to finish now, to be sure of staying within the limits.
    bool full() const {
        return calls_ >= kMostCalls || table_.size() >= kMostEntries ||
               entries_.size() + gaps_.size() + uses_.size() >= kLargestChunk / 2;
    }

    // The chunk, for the writer in opreplay_replay.anonymized; empty if there is no call. The builder starts
    // afresh.
    Bytes finish();

private:
    std::unordered_map<Bytes, uint32_t> table_;
    Bytes entries_, gaps_, uses_;
    uint64_t calls_ = 0, first_ = 0, next_ = 0;
};

// Which calls a chunk holds.
struct Extent {
    uint64_t first = 0, last = 0, calls = 0;

    bool operator==(const Extent &) const = default;
    static Extent read(Reader &reader);
};

struct Call {
    uint64_t position;
    uint32_t entry;
};

// Its entries point into it, so it stays where it was made.
class Chunk {
public:
    // Takes what ChunkBuilder::finish returned. Safe on hostile input.
    Chunk(View finished, Holds holds);
    Chunk(const Chunk &) = delete;
    Chunk &operator=(const Chunk &) = delete;

    Extent extent;
    std::vector<Entry> entries;
    std::vector<Call> calls;

private:
    Bytes content_;
};

} // namespace opr::anonymized
