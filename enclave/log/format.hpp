// The frames of an authenticated log (docs/formats.md): a signed header, then chunks. A chunk is a signed
// head of fixed size and a payload. The head holds the digest of its payload and of the head before it, so
// the heads alone are the log's index and chain, and both survive when a payload is erased.
#pragma once

#include <vector>

#include "crypto/key.hpp"

namespace opr {

constexpr uint32_t kLogFormat = 1;
constexpr View kLogMagic{"OPRLOG\r\n"};
constexpr size_t kLargestPayload = 32 << 20;

struct LogHeader {
    Digest signer;
    Bytes pack;           // The pack's digest, in hex.
    uint64_t created = 0; // Times are microseconds since 1970.
    Digest follows;       // The digest of the last chunk of the log that was rotated into this one, or zeros.
    Digest nonce;         // Random, so that no two logs share a chain.
};

enum class ChunkKind : uint8_t { Calls = 'C', End = 'E', Erasure = 'X' };

struct ChunkHead {
    ChunkKind kind = ChunkKind::Calls;
    uint64_t number = 0;
    uint64_t first = 0; // The position of its first call in the log.
    uint32_t calls = 0, size = 0;
    uint64_t from = 0, until = 0; // When its first and last calls began.
    uint64_t batch = 0;           // Tells whether a journal was sealed already.
    Digest previous, payload;

    static constexpr size_t kSignedSize = 113;
    // With the signature and the byte that says whether the payload is there.
    static constexpr size_t kSize = kSignedSize + 64 + 1;

    Bytes encode() const;
    static ChunkHead decode(View bytes);
};

// A verified head, and where it is.
struct ChunkEntry : ChunkHead {
    uint64_t offset = 0;
    Digest digest;
    bool erased = false;

    uint64_t end() const { return offset + kSize + (erased ? 0 : size); }
};

// The payload of an Erasure chunk.
struct Erasure {
    Bytes who;
    uint64_t time = 0;
    std::vector<uint64_t> chunks;

    Bytes encode() const;
    static Erasure decode(View bytes);
};

// What to write to a file.
Bytes signed_header(const LogHeader &header, const Signer &signer);
Bytes signed_head(const ChunkHead &head, const Signer &signer);

uint64_t microseconds_now();

} // namespace opr
