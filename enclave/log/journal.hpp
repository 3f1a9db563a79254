// The chunk that one process is adding calls to, in a mapped file that outlives the process.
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

    // These are Encoder's. `largest_result` bounds the result's ciphertext. If `begin` throws, the call must
    // not run.
    void set_query(const Query &query);
    void expect(View value) const { encoder_.expect(value); }
    void begin(const PendingCall &call, size_t largest_result);
    void answer(const Outcome &outcome, uint32_t hash, KnownCiphertext *result) {
        encoder_.answer(outcome, hash, result);
    }
    void finish(uint64_t nanoseconds) { encoder_.finish(nanoseconds); }
    bool full() const { return encoder_.full(); }

    bool holds_calls() const { return encoder_.progress().calls > 0; }
    // When the oldest of them began.
    uint64_t since() const;
    // Hashes a little more of the chunk, which `seal` would otherwise do. False if there is too little.
    bool hash_some();
    // Moves the calls, of which the last must be finished, into the log, which must be locked and not
    // finished.
    void seal(LogWriter &log);

    // Whether its process died just after it had sealed its chunk into this log, which must be locked.
    static bool is_spent(const File &file, const LogWriter &log);

    // For other processes. A number for the running call that no other call has, or 0.
    uint64_t running() const;
    // After its process has died: moves all its calls into the locked log. A call that was running gets
    // the outcome `fault`.
    void recover(LogWriter &log, uint8_t fault);

private:
    struct State;
    struct Region {
        uint64_t offset, capacity, reserved = 0;
        uint64_t end() const { return offset + capacity; }
    };

    char *map() const;
    void reserve(Region &region, uint64_t size) {
        if (size > region.reserved) grow(region, size);
    }
    void grow(Region &region, uint64_t size);
    void start_chunk();

    File file_;
    Region tables_, records_, sealed_;
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st *)> body_digest_;
    char *memory_;
    State &state_;
    Encoder encoder_;
    uint32_t hashed_ = 0;
    Bytes compressed_; // It is reused, because each new block this large would cost page faults.
};

} // namespace opr
