// Reads an authenticated log. What does not verify throws CheckFailed; what is no log at all, BadInput.
//
//     LogReader log(path);
//     log.require_key(key);
//     Chunk chunk;
//     Plaintexts plain(key);
//     for (const ChunkEntry &entry : log.index().readable()) {
//         log.read(entry.offset, entry.digest, chunk);
//         plain.start(chunk);
//         for (Call call; chunk.next(call);)
//             for (uint32_t value : call.arguments()) use(chunk.label_number(value), plain.of(value));
//     }
#pragma once

#include "log/chunk.hpp"
#include "log/file.hpp"
#include "log/format.hpp"

namespace opr {

struct LogIndex {
    std::vector<ChunkEntry> chunks; // Of every kind.
    std::vector<Erasure> erasures;
    uint64_t calls = 0; // With the erased ones.
    uint64_t end = 0;   // Where the last whole chunk ends.
    Digest latest;      // Of the last chunk, or of the header.
    bool finished = false;

    // The chunks that hold calls and are not erased.
    std::vector<ChunkEntry> readable() const;
    void add(const ChunkEntry &entry);
};

class LogReader {
public:
    // Verifies the header, against the signer that it names.
    explicit LogReader(const std::string &path);
    // `name` is for messages.
    LogReader(File file, std::string name);

    const LogHeader &header() const { return header_; }
    const File &file() const { return file_; }
    void require_key(const Key &key) const;

    // Verifies every head, the chain and the erasure records, but reads no calls. A cut log gives its sealed
    // chunks and is not `finished`.
    LogIndex index() const;
    LogIndex empty_index() const { return {{}, {}, 0, kLogHeaderSize, header_digest_}; }
    // Adds the whole chunks that were appended since.
    void extend(LogIndex &index) const;

    // Verifies and loads one chunk of calls. The digest must come from index(), perhaps in another process.
    void read(uint64_t offset, const Digest &digest, Chunk &chunk) const;
    // Verifies and loads only the chunk's operators, queries and labels, which is much cheaper.
    void read_summary(const ChunkEntry &entry, Chunk &chunk) const;

private:
    std::optional<ChunkEntry> signed_entry(uint64_t offset, View bytes) const;
    void read_part(const ChunkEntry &entry, const Part &part, uint64_t skip, Bytes &into) const;
    Bytes summary_of(const ChunkEntry &entry) const;
    [[noreturn]] void explain_order(const LogIndex &index, const ChunkEntry &found) const;
    void check_erasures(const LogIndex &index) const;
    [[noreturn]] void fail(const std::string &cause) const;

    File file_;
    std::string name_;
    LogHeader header_;
    Digest header_digest_;
};

} // namespace opr
