// Encodes calls into the three append-only areas that become a chunk. log/chunk.hpp decodes them.
#pragma once

#include <unordered_map>

#include "log/chunk.hpp"
#include "log/records.hpp"

namespace opr {

// One call, as the enclave knows it.
struct Entry {
    View op;
    uint32_t op_number = 0; // Any small number that stands for `op` alone, to spare looking up its name.
    Query query;
    std::span<const Ciphertext> arguments;
    Outcome outcome;
    std::optional<Ciphertext> result;
    uint32_t hash = 0;
    uint64_t time = 0, duration = 0;
};

// Memory that the caller has made large enough.
struct Area {
    char *start = nullptr;
    uint32_t size = 0;

    View view() const { return {start, size}; }
    Area &byte(uint8_t value) {
        start[size++] = static_cast<char>(value);
        return *this;
    }
    Area &number(uint64_t value) {
        for (; value >= 0x80; value >>= 7) byte(static_cast<uint8_t>(value | 0x80));
        return byte(static_cast<uint8_t>(value));
    }
    Area &raw(View data) {
        if (!data.empty()) std::memcpy(start + size, data.data(), data.size());
        size += data.size();
        return *this;
    }
    template <class T> Area &fixed(T value) { return raw({reinterpret_cast<char *>(&value), sizeof value}); }
    Area &bytes(View data) { return number(data.size()).raw(data); }
};

class Encoder {
public:
    Area tables, records, sealed;
    uint32_t calls = 0;
    uint64_t from = 0, until = 0;

    // Starts to fetch what `add` will need for this value.
    void expect(const Ciphertext &value) const {
        if (!slots_.empty()) __builtin_prefetch(&slots_[value.hash() & (slots_.size() - 1)]);
    }
    void add(const Entry &entry);
    bool full() const {
        return calls >= kChunkCalls || values_.size() >= kChunkValues || sealed.size >= kChunkSealed ||
               tables.size >= kChunkTables;
    }
    void reset();

private:
    struct StreamState {
        uint32_t number, counter;
    };
    struct Value {
        uint32_t stream, counter, offset, size;
    };

    uint32_t operator_number(const Entry &entry);
    StreamState &stream_state(View stream);
    void add_value(const Ciphertext &value);

    std::vector<uint32_t> operators_; // By Entry::op_number.
    uint32_t operator_count_ = 0;
    std::unordered_map<uint64_t, uint32_t> queries_;
    uint64_t query_ = 0;
    std::unordered_map<Bytes, StreamState, StreamHash, std::equal_to<>> streams_;
    std::vector<Value> values_;
    // Open addressing. A slot holds some bits of the hash over the value's number plus one.
    std::vector<uint32_t> slots_;
};

} // namespace opr
