// The calls of one chunk. A chunk numbers its own operators, queries, labels and values from zero, and
// stores a ciphertext once however often it is used. Reuse one Chunk, and nothing is allocated for a call.
#pragma once

#include "common/pack.hpp"
#include "crypto/ciphertext.hpp"

namespace opr {

constexpr uint32_t kNone = UINT32_MAX;

// The enclave's own calls: recorded, but no operators of any pack, and so never anonymized. One is the keyed
// hash of a value; the other takes the total of a fold, and gives its encrypted count.
constexpr View kHashBuiltin = "opreplay.hash", kCountBuiltin = "opreplay.count";
inline bool is_builtin(View op) { return op.starts_with("opreplay."); }

struct Query {
    uint64_t id = 0; // A digest of the text, so the same in every chunk and parallel worker. 0 is no query.
    View text;
};

struct Call {
    uint64_t position = 0; // In the log.
    uint32_t op = 0;       // Into operators().
    uint32_t query = kNone;
    Outcome outcome;
    uint64_t time = 0;     // When it began, in microseconds since 1970.
    uint64_t duration = 0; // Nanoseconds, in steps of 100.
    uint8_t arity = 0;
    uint32_t values[OPR_MAX_ARGUMENTS] = {};
    uint32_t result = kNone; // A value, if the result is encrypted.
    uint32_t hash = 0;       // The result of the keyed hash, or the number that was counted.

    std::span<const uint32_t> arguments() const { return {values, arity}; }
};

struct TypedLabel {
    Type type;
    View label;
};

// Its views last until the next load. Safe on hostile input: it throws BadInput.
class Chunk {
public:
    // LogReader calls these: load_calls after load_summary, and after filling body().
    void load_summary(View summary);
    void load_calls(uint64_t first, uint32_t calls, uint64_t from);
    Bytes &body() { return body_; }

    // False after the last call.
    bool next(Call &call);

    std::span<const View> operators() const { return operators_; }
    std::span<const Query> queries() const { return queries_; }
    std::span<const TypedLabel> labels() const { return labels_; }

    // These take a value of a call that next() has given.
    uint32_t label_number(uint32_t value) const { return streams_[values_[value].stream].label; }
    Type type(uint32_t value) const { return streams_[values_[value].stream].stream.type; }
    Ciphertext ciphertext(uint32_t value) const {
        const ReadValue &found = values_[value];
        return {streams_[found.stream].stream, found.counter, sealed_.substr(found.offset, found.size)};
    }

private:
    friend class Plaintexts;
    struct ReadValue {
        uint32_t stream, counter, offset, size;
    };
    struct ReadStream {
        Stream stream;
        uint32_t label, counter;
    };

    uint32_t read_value();

    Bytes body_, tables_, records_;
    View sealed_;
    Reader reader_{{}};
    std::vector<View> operators_;
    std::vector<uint8_t> arities_;
    std::vector<Query> queries_;
    std::vector<TypedLabel> labels_;
    std::vector<ReadStream> streams_;
    std::vector<ReadValue> values_;
    uint64_t position_ = 0, end_ = 0, time_ = 0;
    uint32_t query_ = kNone, sealed_used_ = 0;
};

} // namespace opr
