#include "log/prune.hpp"

#include <set>

#include "log/writer.hpp"

namespace opr {

void prune(const LogReader &log, const Erasure &erasure, const Key &key, File into) {
    log.require_key(key);
    LogIndex index = log.index();
    std::set<uint64_t> doomed(erasure.chunks.begin(), erasure.chunks.end());
    for (uint64_t number : doomed)
        if (number >= index.chunks.size() || index.chunks[number].kind != ChunkKind::Calls)
            throw BadInput("the log has no chunk " + std::to_string(number) + " that holds calls");

    Bytes bytes;
    log.file().read_at(0, kLogHeaderSize, bytes);
    into.write_at(0, bytes);
    uint64_t at = bytes.size();
    for (ChunkEntry entry : index.chunks) {
        entry.erased |= doomed.contains(entry.number);
        log.file().read_at(entry.offset, entry.end() - entry.offset, bytes);
        if (entry.erased) bytes.back() = ChunkHead::kErased;
        into.write_at(std::exchange(at, at + bytes.size()), bytes);
    }

    LogWriter writer(std::move(into), key);
    LogWriter::Lock lock(writer);
    Bytes record = erasure.encode();
    ChunkHead head;
    head.kind = ChunkKind::Erasure;
    head.from = head.until = erasure.time;
    head.summary = Part::of(record);
    writer.append(head, {record});
}

} // namespace opr
