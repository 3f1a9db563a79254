// The frames of an authenticated log (docs/formats.md): a signed header, then chunks. A chunk is a signed
// head of fixed size and a payload: a body and a small summary, which can be read without it. The head holds
// the digests of these and of the head before it, so the heads alone are the log's index and chain, and both
// survive when a payload is erased.
#pragma once

#include <vector>

#include "crypto/key.hpp"

namespace opr {

constexpr uint32_t kLogFormat = 1;
constexpr View kLogMagic{"OPRLOG\r\n"};
constexpr size_t kLogHeaderSize = 244;
constexpr size_t kPackDigestSize = 64; // In hexadecimal digits.
constexpr size_t kSignatureSize = sizeof(Signer::Signature);
constexpr size_t kLargestPart = 32 << 20;

struct LogHeader {
    Digest signer;
    Bytes pack;           // The pack's digest, in hex.
    uint64_t created = 0; // Times are microseconds since 1970.
    Digest follows;       // The digest of the last chunk of the log that was rotated into this one, or zeros.
    Digest nonce;         // Random, so that no two logs share a chain.

    Bytes encode() const;
    static LogHeader decode(View bytes);
};

// A chunk's body or summary.
struct Part {
    uint32_t size = 0;
    Digest digest;

    static Part of(View bytes) { return {static_cast<uint32_t>(bytes.size()), sha256({bytes})}; }
};

enum class ChunkKind : uint8_t { Calls = 'C', End = 'E', Erasure = 'X' };

struct ChunkHead {
    ChunkKind kind = ChunkKind::Calls;
    uint64_t number = 0;
    uint64_t first = 0; // The position of its first call in the log.
    uint32_t calls = 0;
    uint64_t from = 0, until = 0; // When its first and last calls began.
    uint64_t batch = 0;           // The journal's random id for the chunk, so that none is sealed twice.
    Digest previous;
    Part body, summary;

    static constexpr size_t kSignedSize = 149;
    // With the signature and the byte that says whether the payload is there.
    static constexpr size_t kSize = kSignedSize + kSignatureSize + 1;
    static constexpr char kPresent = '+', kErased = 'x';

    Bytes encode() const;
    static ChunkHead decode(View bytes);
};

// A verified head, and where it is.
struct ChunkEntry : ChunkHead {
    uint64_t offset = 0;
    Digest digest;
    bool erased = false;

    uint64_t end() const { return offset + kSize + (erased ? 0 : uint64_t{body.size} + summary.size); }
};

// The summary of an Erasure chunk.
struct Erasure {
    Bytes who;
    uint64_t time = 0;
    std::vector<uint64_t> chunks;

    Bytes encode() const;
    static Erasure decode(View bytes);
};

// An encoded header or head, followed by the signature of its digest.
Bytes with_signature(Bytes encoded, const Signer &signer);

uint64_t microseconds_now();

} // namespace opr
