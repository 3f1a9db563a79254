// An encrypted value. opreplay_enclave/cipher.py is the Python twin.
//
//     format, type, label, salt | counter | encrypted value, tag
//     \________ stream ________/            \______ sealed ____/
//
// A stream is the values of one type and label that one process encrypts. Its random salt selects a key of
// its own under the column's key, and the counter is the nonce. So no nonce repeats and no key serves more
// than 2^32 values, without any state that must survive a restart.
#pragma once

#include "common/value.hpp"
#include "crypto/label.hpp"

namespace opr {

constexpr uint8_t kCiphertextFormat = 1;
constexpr size_t kSaltSize = 12, kTagSize = 16;
constexpr size_t kLargestCiphertext = 4 + kLongestLabel + kSaltSize + 4 + kLargestText + kTagSize;

// Neither of these owns its bytes. Parsing is safe on hostile input, throws BadInput and authenticates
// nothing.
struct Stream {
    View bytes; // All of it: the associated data of each value.
    Type type;
    View label;

    static Stream read(Reader &reader);
    static Bytes make(Type type, View label, View salt);
    View salt() const { return bytes.substr(bytes.size() - kSaltSize); }
};

struct Ciphertext {
    Stream stream;
    uint32_t counter;
    View sealed;

    static Ciphertext parse(View bytes);
    static bool fits(Type type, uint64_t sealed_size);
    void write(Bytes &out) const { Writer(out).raw(stream.bytes).fixed(counter).raw(sealed); }
    size_t plain_size() const { return sealed.size() - kTagSize; }
};

// Random bits of the tag, for hash tables. It takes any end of a ciphertext that has the whole tag.
inline uint64_t tag_hash(View bytes) {
    return Reader(bytes.substr(bytes.size() - kTagSize)).fixed<uint64_t>();
}

// These run several times for each call. Out of line, they would write their results field by field, and the
// caller's copy would stall on them.

[[gnu::always_inline]] inline Stream Stream::read(Reader &reader) {
    View start = reader.rest();
    if (reader.byte() != kCiphertextFormat) reader.fail("is not of format 1");
    Type type = read_type(reader);
    View label = reader.bytes();
    if (label.empty() || label.size() > kLongestLabel) reader.fail("has a label that is empty or too long");
    reader.raw(kSaltSize);
    return {start.substr(0, start.size() - reader.rest().size()), type, label};
}

[[gnu::always_inline]] inline Ciphertext Ciphertext::parse(View bytes) {
    Reader reader(bytes, "ciphertext");
    Ciphertext value{Stream::read(reader), reader.fixed<uint32_t>(), reader.rest()};
    if (!fits(value.stream.type, value.sealed.size())) reader.fail("has the wrong size for its type");
    return value;
}

inline bool Ciphertext::fits(Type type, uint64_t sealed_size) {
    if (sealed_size < kTagSize) return false;
    uint64_t size = sealed_size - kTagSize;
    return varies_in_length(type) ? size <= kLargestText : size == encoded_size(type);
}

} // namespace opr
