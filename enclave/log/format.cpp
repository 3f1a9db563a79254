#include "log/format.hpp"

#include <cassert>
#include <chrono>

namespace opr {

Bytes LogHeader::encode() const {
    assert(pack.size() == kPackDigestSize);
    Bytes bytes;
    Writer writer(bytes);
    writer.raw(kLogMagic)
        .fixed(kLogFormat)
        .fixed(signer)
        .raw(pack)
        .fixed(created)
        .fixed(follows)
        .fixed(nonce);
    return bytes;
}

LogHeader LogHeader::decode(View bytes) {
    Reader reader(bytes.substr(kLogMagic.size() + sizeof kLogFormat), "log's header");
    return {reader.fixed<Digest>(), Bytes(reader.raw(kPackDigestSize)), reader.fixed<uint64_t>(),
            reader.fixed<Digest>(), reader.fixed<Digest>()};
}

Bytes ChunkHead::encode() const {
    Bytes bytes;
    Writer writer(bytes);
    writer.fixed(kind).fixed(number).fixed(first).fixed(calls).fixed(from).fixed(until).fixed(batch);
    writer.fixed(previous).fixed(body.size).fixed(body.digest).fixed(summary.size).fixed(summary.digest);
    assert(bytes.size() == kSignedSize);
    return bytes;
}

ChunkHead ChunkHead::decode(View bytes) {
    Reader reader(bytes, "head of a chunk");
    ChunkHead head{reader.fixed<ChunkKind>(),
                   reader.fixed<uint64_t>(),
                   reader.fixed<uint64_t>(),
                   reader.fixed<uint32_t>(),
                   reader.fixed<uint64_t>(),
                   reader.fixed<uint64_t>(),
                   reader.fixed<uint64_t>(),
                   reader.fixed<Digest>(),
                   {reader.fixed<uint32_t>(), reader.fixed<Digest>()},
                   {reader.fixed<uint32_t>(), reader.fixed<Digest>()}};
    if (head.kind != ChunkKind::Calls && head.kind != ChunkKind::End && head.kind != ChunkKind::Erasure)
        reader.fail("names an unknown kind");
    if (head.body.size > kLargestPart || head.summary.size > kLargestPart)
        reader.fail("claims more than 32 MiB");
    if (head.kind != ChunkKind::Calls && (head.calls || head.body.size)) reader.fail("claims calls wrongly");
    return head;
}

Bytes Erasure::encode() const {
    Bytes bytes;
    Writer writer(bytes);
    writer.bytes(who).number(time);
    for (uint64_t chunk : chunks) writer.number(chunk);
    return bytes;
}

Erasure Erasure::decode(View bytes) {
    Reader reader(bytes, "record of an erasure");
    Erasure erasure{Bytes(reader.bytes()), reader.number(), {}};
    while (!reader.done()) erasure.chunks.push_back(reader.number());
    return erasure;
}

Bytes with_signature(Bytes encoded, const Signer &signer) {
    Writer(encoded).fixed(signer.sign(sha256({encoded})));
    return encoded;
}

uint64_t microseconds_now() {
    using namespace std::chrono;
    return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

} // namespace opr
