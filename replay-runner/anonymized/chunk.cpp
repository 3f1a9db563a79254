#include "anonymized/chunk.hpp"

#include <zstd.h>

namespace opr::anonymized {
namespace {

constexpr int kCompressionLevel = 1;

Bytes compress(View content) {
    Bytes frame(ZSTD_compressBound(content.size()), '\0');
    size_t size =
        ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), kCompressionLevel);
    if (ZSTD_isError(size)) throw CheckFailed(std::string("cannot compress: ") + ZSTD_getErrorName(size));
    frame.resize(size);
    return frame;
}

Bytes decompress(const Reader &reader) {
    View frame = reader.rest();
    // The values for "unknown" and "not a frame" are above the limit too.
    unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > kLargestChunk) reader.fail("does not state a size of at most 256 MiB");
    Bytes content(size, '\0');
    if (ZSTD_findFrameCompressedSize(frame.data(), frame.size()) != frame.size() ||
        ZSTD_decompress(content.data(), size, frame.data(), frame.size()) != size)
        reader.fail("does not decompress");
    return content;
}

} // namespace

uint32_t ChunkBuilder::add_entry(View serialized) {
    auto [at, is_new] = table_.try_emplace(Bytes(serialized), table_.size());
    if (is_new) Writer(entries_).bytes(serialized);
    return at->second;
}

Bytes ChunkBuilder::finish() {
    Bytes content, finished;
    Writer(content).number(table_.size()).raw(entries_).raw(gaps_).raw(uses_);
    if (content.size() > kLargestChunk || calls_ > kMostCalls || table_.size() > kMostEntries)
        throw CheckFailed("a chunk of the anonymized log is too large");
    if (calls_ > 0) Writer(finished).number(first_).number(next_ - 1).number(calls_).raw(compress(content));
    *this = {};
    return finished;
}

Extent Extent::read(Reader &reader) {
    Extent extent{reader.below(kPositions), reader.below(kPositions), reader.number()};
    if (extent.calls == 0 || extent.calls > kMostCalls || extent.first + extent.calls - 1 > extent.last)
        reader.fail("holds an impossible range of calls");
    return extent;
}

Chunk::Chunk(View finished, Holds holds) {
    Reader outer(finished, "chunk");
    extent = Extent::read(outer);
    content_ = decompress(outer);

    Reader reader(content_, "chunk");
    for (uint64_t left = reader.below(kMostEntries + 1); left > 0; left--)
        entries.push_back(Entry::parse(reader.bytes(), holds));
    if (extent.calls > reader.rest().size()) reader.fail("ends too early");
    calls.resize(extent.calls);
    uint64_t next = extent.first;
    for (Call &call : calls) {
        call.position = next + reader.below(extent.last + 1 - next);
        next = call.position + 1;
    }
    for (Call &call : calls) call.entry = static_cast<uint32_t>(reader.below(entries.size()));
    if (calls.front().position != extent.first || calls.back().position != extent.last)
        reader.fail("does not hold the calls that it claims");
    if (!reader.done()) reader.fail("has bytes left over");
}

} // namespace opr::anonymized
