// Appends to an authenticated log. Several processes may do so at once: the file is their only shared
// state. Each takes its lock, catches up with what the others appended, and drops a chunk that one of them
// died in the middle of.
#pragma once

#include "log/reader.hpp"

namespace opr {

class LogWriter {
public:
    // Writes the header into an empty file.
    static void begin(const File &file, const Signer &signer, View pack, const Digest &follows = {});

    LogWriter(File file, const Key &key);

    // Holds off other processes, and brings index() up to date. The calls below need one.
    class Lock {
    public:
        explicit Lock(LogWriter &log);
        Lock(const Lock &) = delete;
        ~Lock();

    private:
        const File &file_;
    };

    // Fills in the head's place in the chain. `payload` is the body and then the summary, in any pieces.
    // If it throws, the log is as it was.
    void append(ChunkHead head, std::initializer_list<View> payload);
    // Appends the last chunk and waits for the disk.
    void finish();
    bool holds(uint64_t batch) const;

    const LogIndex &index() const { return index_; }
    const LogReader &reader() const { return reader_; }

private:
    LogReader reader_;
    Signer signer_;
    LogIndex index_;
};

} // namespace opr
