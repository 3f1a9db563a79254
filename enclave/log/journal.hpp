// The calls of one process that are not yet in the log, in a mapped file that outlives the process.
//
// `begin` copies a call's arguments into a queue before the operator runs, and `answer` adds the outcome
// before the caller hears it. These are plain copies, because the caller waits. `settle` later encodes one
// call of the queue into the growing chunk, preferably while the caller is busy with its next row. Each step
// ends with one store that publishes it, so the process may be killed between any two instructions.
//
// What throws FileError, as on a full disk, has changed nothing and can be tried again.
#pragma once

#include "log/encoder.hpp"
#include "log/writer.hpp"

struct evp_md_ctx_st;

namespace opr {

class Journal {
public:
    // Of an empty file, or of one that a process left behind.
    explicit Journal(File file);
    Journal(const Journal &) = delete;
    ~Journal();

    // For the calls from now on. None may be waiting.
    void set_query(const Query &query);
    // See Entry for `op_number`; `largest_result` bounds the result's ciphertext. The arguments must be
    // authentic, and the queue not crowded. If this throws, the call must not run.
    void begin(std::span<const View> arguments, View op, uint32_t op_number, uint64_t time,
               size_t largest_result);
    void answer(const Outcome &outcome, uint32_t hash, View result);
    // Of the last call, before it is settled.
    void set_duration(uint64_t nanoseconds);

    bool has_waiting() const;
    bool crowded() const;
    // The chunk must not be full.
    void settle();

    bool empty() const { return encoder_.calls == 0; }
    bool full() const { return encoder_.full(); }
    // When the oldest settled call began.
    uint64_t since() const { return encoder_.from; }
    // Moves the settled calls into the log, which must be locked and not finished.
    void seal(LogWriter &log);

    // For other processes. A number for the running call that no other call has, or 0.
    uint64_t running() const;
    bool holds_calls() const;
    // After its process has died: moves all its calls into the locked log. A call that was running gets
    // the outcome `fault`.
    void recover(LogWriter &log, uint8_t fault);

private:
    struct Extent;
    struct State;
    struct Queued;
    struct Region {
        uint64_t offset, capacity, reserved = 0;
    };

    void reserve(Region &region, uint64_t size) {
        if (size > region.reserved) grow(region, size);
    }
    void grow(Region &region, uint64_t size);
    Queued &queued_at(uint64_t position) const;
    const Extent &extent() const;
    void commit(uint64_t settled, uint64_t batch);
    void start_chunk();

    File file_;
    Region query_, queue_, tables_, records_, sealed_;
    char *memory_ = nullptr;
    State *state_ = nullptr;
    Queued *last_ = nullptr;
    uint8_t fault_ = OPR_CRASH;
    Encoder encoder_;
    Ciphertext arguments_[OPR_MAX_ARGUMENTS];
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st *)> body_digest_;
    uint32_t hashed_ = 0;
};

} // namespace opr
