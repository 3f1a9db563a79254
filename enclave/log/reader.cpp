#include "log/reader.hpp"

#include <fcntl.h>

#include <algorithm>
#include <iterator>
#include <set>

namespace opr {
namespace {

std::string chunk_name(uint64_t number) { return "chunk " + std::to_string(number); }

} // namespace

std::vector<ChunkEntry> LogIndex::readable() const {
    std::vector<ChunkEntry> found;
    std::copy_if(chunks.begin(), chunks.end(), std::back_inserter(found),
                 [](const ChunkEntry &entry) { return entry.kind == ChunkKind::Calls && !entry.erased; });
    return found;
}

void LogIndex::add(const ChunkEntry &entry) {
    finished |= entry.kind == ChunkKind::End;
    calls += entry.calls;
    end = entry.end();
    latest = entry.digest;
    chunks.push_back(entry);
}

LogReader::LogReader(const std::string &path) : LogReader(File(path, O_RDONLY | O_NONBLOCK), path) {}

LogReader::LogReader(File file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
    Bytes bytes;
    file_.read_at(0, std::min<uint64_t>(file_.size(), kLogHeaderSize), bytes);
    if (bytes.size() == kLogHeaderSize) {
        header_ = LogHeader::decode(bytes);
        // Encoding it again restores the magic and the format, which tells a damaged log from another file.
        Bytes encoded = header_.encode();
        header_digest_ = sha256({encoded});
        if (is_signed(header_.signer, header_digest_, View(bytes).substr(encoded.size()))) {
            if (bytes.starts_with(encoded)) return;
            fail("its header was changed");
        }
    }
    if (bytes.empty() || !kLogMagic.starts_with(View(bytes).substr(0, kLogMagic.size())))
        throw BadInput(name_ + " is not an authenticated log",
                       "`opreplay record` and `db start --record` write one");
    if (bytes.size() < kLogHeaderSize) fail("it was cut inside its header");
    if (auto format = Reader(View(bytes).substr(kLogMagic.size())).fixed<uint32_t>(); format != kLogFormat)
        throw BadInput(name_ + " is format " + std::to_string(format) + "; this build reads up to " +
                           std::to_string(kLogFormat),
                       "upgrade opreplay");
    fail("its header was changed");
}

void LogReader::require_key(const Key &key) const {
    if (key.signer().public_key() != header_.signer)
        throw CheckFailed("wrong key: " + name_ + " was recorded with another key");
}

LogIndex LogReader::index() const {
    LogIndex index = empty_index();
    extend(index);
    if (index.finished && index.end != file_.size()) fail("it has stray bytes after its last chunk");
    check_erasures(index);
    return index;
}

void LogReader::extend(LogIndex &index) const {
    uint64_t size = file_.size();
    Bytes bytes;
    while (index.end + ChunkHead::kSize <= size) {
        file_.read_at(index.end, ChunkHead::kSize, bytes);
        std::optional<ChunkEntry> entry = signed_entry(index.end, bytes);
        if (!entry) fail(chunk_name(index.chunks.size()) + " was changed: its signature is wrong");
        if (entry->number != index.chunks.size() || entry->previous != index.latest)
            explain_order(index, *entry);
        if (entry->first != index.calls || (index.finished && entry->kind != ChunkKind::Erasure))
            fail(chunk_name(entry->number) + " does not continue the calls before it");
        if (entry->end() > size) return;
        if (entry->kind == ChunkKind::Erasure) index.erasures.push_back(Erasure::decode(summary_of(*entry)));
        index.add(*entry);
    }
}

std::optional<ChunkEntry> LogReader::signed_entry(uint64_t offset, View bytes) const {
    if (bytes.size() != ChunkHead::kSize) return std::nullopt;
    Digest digest = sha256({bytes.substr(0, ChunkHead::kSignedSize)});
    if (!is_signed(header_.signer, digest, bytes.substr(ChunkHead::kSignedSize, kSignatureSize)))
        return std::nullopt;
    ChunkEntry entry{ChunkHead::decode(bytes), offset, digest, bytes.back() == ChunkHead::kErased};
    if (entry.erased ? entry.kind != ChunkKind::Calls : bytes.back() != ChunkHead::kPresent)
        return std::nullopt;
    return entry;
}

void LogReader::explain_order(const LogIndex &index, const ChunkEntry &found) const {
    uint64_t expected = index.chunks.size();
    if (found.number < expected && found.digest == index.chunks[found.number].digest)
        fail(chunk_name(found.number) + " is repeated");
    if (found.number <= expected) fail(chunk_name(expected) + " was replaced by a chunk of another log");
    Bytes bytes;
    for (std::optional<ChunkEntry> later = found; later; later = signed_entry(later->end(), bytes)) {
        if (later->number == expected)
            fail("chunks " + std::to_string(expected) + " and " + std::to_string(found.number) +
                 " are swapped");
        file_.read_at(later->end(), ChunkHead::kSize, bytes);
    }
    fail(chunk_name(expected) + " was dropped");
}

void LogReader::check_erasures(const LogIndex &index) const {
    std::set<uint64_t> recorded;
    for (const Erasure &erasure : index.erasures)
        recorded.insert(erasure.chunks.begin(), erasure.chunks.end());
    for (const ChunkEntry &entry : index.chunks)
        if (entry.erased && !recorded.contains(entry.number))
            fail(chunk_name(entry.number) + " was erased without a signed record");
}

void LogReader::read(uint64_t offset, const Digest &digest, Chunk &chunk) const {
    Bytes bytes;
    file_.read_at(offset, ChunkHead::kSignedSize, bytes);
    if (sha256({bytes}) != digest) fail("it was changed while it was being read");
    ChunkEntry entry{ChunkHead::decode(bytes), offset, digest};
    read_summary(entry, chunk);
    read_part(entry, entry.body, 0, chunk.body());
    chunk.load_calls(entry.first, entry.calls, entry.from);
}

void LogReader::read_summary(const ChunkEntry &entry, Chunk &chunk) const {
    chunk.load_summary(summary_of(entry));
}

Bytes LogReader::summary_of(const ChunkEntry &entry) const {
    Bytes summary;
    read_part(entry, entry.summary, entry.body.size, summary);
    return summary;
}

void LogReader::read_part(const ChunkEntry &entry, const Part &part, uint64_t skip, Bytes &into) const {
    file_.read_at(entry.offset + ChunkHead::kSize + skip, part.size, into);
    if (sha256({into}) != part.digest)
        fail(chunk_name(entry.number) + " was changed: its content does not match its signed digest");
}

void LogReader::fail(const std::string &cause) const {
    throw CheckFailed(name_ + " does not verify: " + cause, "get an intact copy from where it was recorded");
}

} // namespace opr
