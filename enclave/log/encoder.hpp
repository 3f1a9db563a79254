// Encodes calls into the three append-only areas that become a chunk. log/chunk.hpp decodes them.
//
// A call takes three steps: `begin` before the operator runs, `answer` before the caller hears the outcome,
// and `finish` whenever there is time. Each ends with one store that publishes it. So if the process is
// killed between any two instructions, the areas and the Draft hold all that is needed to finish the chunk.
#pragma once

#include <atomic>
#include <unordered_map>

#include "common/area.hpp"
#include "crypto/stream_table.hpp"
#include "log/chunk.hpp"
#include "log/records.hpp"

namespace opr {

// An authentic ciphertext.
struct KnownCiphertext {
    View bytes;
    uint64_t key = 0;    // Any number but 0 that stands for its stream alone, to spare looking that up.
    uint64_t serial = 0; // The encoder sets it. Giving it back with the same bytes spares looking them up.
};

// What is known of a call before it runs.
struct PendingCall {
    View op;
    uint32_t op_number = 0; // Any small number that stands for `op` alone, to spare looking up its name.
    std::span<KnownCiphertext> arguments;
    uint64_t time = 0;
};

// All of a chunk that is not in its areas. It starts as zeros.
struct Draft {
    enum Stage : uint16_t { kFinished, kRunning, kAnswered };
    struct Published {
        uint32_t records; // The size of that area, which lacks the last call until it is finished.
        uint16_t calls;
        Stage stage; // Of the last call.
    };

    std::atomic<Published> progress;
    uint32_t tables, sealed; // Sizes. They may run ahead of `progress`, which does no harm.
    uint64_t from, until;
    // The last call.
    uint64_t since_previous; // Microseconds.
    uint32_t op, new_query, hash;
    Outcome outcome;
    uint8_t arguments_end, result_end;
    char references[16 * kValuesInCall];
};

class Encoder {
public:
    struct Areas {
        char *tables, *records, *sealed;
    };
    // It can finish and show a chunk that another process began, but must be reset before it adds to one.
    Encoder(Draft &draft, Areas areas) : draft_(draft), areas_(areas) {}

    // For the calls from now on.
    void set_query(const Query &query);
    // Starts to fetch what `begin` will need for a ciphertext that has no serial. The sooner, the better.
    void expect(View value) const { __builtin_prefetch(&slots_[tag_hash(value) % kSlots], 1); }
    // The chunk must not be full, and its last call must be finished.
    void begin(const PendingCall &call);
    void answer(const Outcome &outcome, uint32_t hash, KnownCiphertext *result);
    void finish(uint64_t nanoseconds);
    void reset();

    Draft::Published progress() const { return draft_.progress.load(std::memory_order_relaxed); }
    bool full() const {
        return progress().calls >= kChunkCalls || values_.size() >= kChunkValues ||
               draft_.sealed >= kChunkSealed || draft_.tables >= kChunkTables;
    }
    size_t query_size() const { return query_text_.size(); }
    View tables() const { return {areas_.tables, draft_.tables}; }
    View records() const { return {areas_.records, progress().records}; }
    View sealed() const { return {areas_.sealed, draft_.sealed}; }

private:
    static constexpr uint32_t kSlots = 2 * kChunkValues;

    struct WrittenStream {
        uint32_t number, counter, size;
        bool varies_in_length;
    };
    struct Keyed {
        uint64_t key;
        WrittenStream *stream;
    };
    struct WrittenValue {
        uint32_t stream, counter, offset, size;
    };

    void define(Definition kind, View content);
    uint32_t define_operator(const PendingCall &call);
    uint32_t change_query();
    WrittenStream &stream_of(const KnownCiphertext &value);
    WrittenStream &look_up_stream(View value);
    void add_argument(KnownCiphertext &value, Area &references);
    void add_value(KnownCiphertext &value, WrittenStream &stream, Area &references);

    Draft &draft_;
    Areas areas_;
    std::vector<uint32_t> operators_; // By PendingCall::op_number.
    uint32_t operator_count_ = 0;
    std::unordered_map<uint64_t, uint32_t> queries_;
    uint64_t query_ = 0, last_query_ = 0;
    Bytes query_text_;
    StreamTable<WrittenStream> streams_;
    std::array<Keyed, 256> keyed_{};
    std::vector<WrittenValue> values_;
    uint64_t first_serial_ = 1; // Of values_[0].
    // Open addressing. A slot holds some bits of the hash over the value's number plus one.
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(kSlots);
    // The hash of the last call's result, which goes into slots_ once its slot has been fetched.
    std::optional<uint64_t> result_;
};

} // namespace opr
