// The calls of one process that are not yet in the log, in a mapped file that outlives the process.
//
// A call goes through three steps. `begin` copies its arguments to a fixed place before the operator runs,
// and `answer` adds the outcome before the caller hears it. These are plain copies, because the caller waits.
// `settle` then encodes the call into the growing chunk, while the caller is busy with its next row.
// Each step ends with one store that publishes it, so the process may be killed between any two instructions.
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

    // The entry has its operator, query, arguments and time; `largest_result` bounds the result's ciphertext.
    // Throws FileError if the disk has no room for the call, which must then not run.
    void begin(const Entry &entry, size_t largest_result);
    void answer(const Entry &entry);
    void settle(const Entry &entry);

    bool empty() const { return encoder_.calls == 0; }
    bool full() const { return encoder_.full(); }
    // When the oldest call began.
    uint64_t since() const { return encoder_.from; }
    // Moves the settled calls into the log, which must be locked and not finished.
    void seal(LogWriter &log);

    // For other processes. The number of calls begun in this journal's life, and whether one is running.
    uint64_t begun() const;
    bool running() const;
    bool holds_calls() const;
    // After its process has died: moves all its calls into the locked log. A call that was running gets
    // the outcome `fault`.
    void recover(LogWriter &log, uint8_t fault);

private:
    struct Extent;
    struct State;
    struct Region {
        uint64_t offset, capacity, reserved = 0;
    };

    void reserve(Region &region, uint64_t size) {
        if (size > region.reserved) grow(region, size);
    }
    void grow(Region &region, uint64_t size);
    void set_query(const Query &query);
    void commit(uint64_t settled, uint64_t batch);
    void start_chunk(uint64_t settled);
    const Extent &extent() const;
    void settle_pending(uint8_t fault);

    File file_;
    Region query_, pending_, tables_, records_, sealed_;
    char *memory_ = nullptr;
    State *state_ = nullptr;
    Encoder encoder_;
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st *)> body_digest_;
    uint32_t hashed_ = 0;
};

} // namespace opr
