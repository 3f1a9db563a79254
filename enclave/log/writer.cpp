#include "log/writer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

namespace opr {
namespace {

// A record lock belongs to the process, so forked processes exclude each other, and it ends with its owner.
bool set_lock(const File &file, short type) {
    struct flock whole {};
    whole.l_type = type;
    while (fcntl(file.descriptor(), F_SETLKW, &whole) != 0)
        if (errno != EINTR) return false;
    return true;
}

LogReader reader_of(File file) {
    std::string name = file.path();
    return {std::move(file), name};
}

} // namespace

void LogWriter::begin(const File &file, const Signer &signer, View pack, const Digest &follows) {
    LogHeader header{signer.public_key(), Bytes(pack), microseconds_now(), follows,
                     sha256({random_bytes(32)})};
    file.write_at(0, with_signature(header.encode(), signer));
}

LogWriter::LogWriter(File file, const Key &key)
    : reader_(reader_of(std::move(file))), signer_(key.signer()), index_(reader_.empty_index()) {
    reader_.require_key(key);
}

LogWriter::Lock::Lock(LogWriter &log) : file_(log.reader_.file()) {
    if (!set_lock(file_, F_WRLCK))
        throw FileError("cannot lock " + file_.path() + ": " + std::strerror(errno));
    try {
        log.reader_.extend(log.index_);
        if (file_.size() > log.index_.end) file_.resize(log.index_.end);
    } catch (...) {
        set_lock(file_, F_UNLCK);
        throw;
    }
}

LogWriter::Lock::~Lock() { set_lock(file_, F_UNLCK); }

void LogWriter::append(ChunkHead head, std::initializer_list<View> payload) {
    head.number = index_.chunks.size();
    head.first = index_.calls;
    head.previous = index_.latest;
    Bytes encoded = head.encode();
    const File &file = reader_.file();
    uint64_t at = index_.end + ChunkHead::kSize;
    // The pieces are written in order, so a chunk that reaches its end is whole. The next Lock drops any
    // other.
    file.write_at(index_.end, with_signature(encoded, signer_) + ChunkHead::kPresent);
    for (View piece : payload) file.write_at(std::exchange(at, at + piece.size()), piece);
    index_.add({head, index_.end, sha256({encoded})});
}

void LogWriter::finish() {
    ChunkHead head;
    head.kind = ChunkKind::End;
    head.from = head.until = microseconds_now();
    if (!index_.finished) append(head, {});
    reader_.file().sync();
}

bool LogWriter::holds(uint64_t batch) const {
    return std::any_of(index_.chunks.begin(), index_.chunks.end(),
                       [&](const ChunkEntry &entry) { return entry.calls > 0 && entry.batch == batch; });
}

} // namespace opr
