#include "crypto/ciphertext.hpp"

namespace opr {

Stream Stream::read(Reader &reader) {
    View start = reader.rest();
    if (reader.byte() != kCiphertextFormat) reader.fail("is not of format 1");
    Type type = read_type(reader);
    View label = reader.bytes();
    if (label.empty() || label.size() > kLongestLabel) reader.fail("has a label that is empty or too long");
    reader.raw(kSaltSize);
    return {start.substr(0, start.size() - reader.rest().size()), type, label};
}

Bytes Stream::make(Type type, View label, View salt) {
    Bytes bytes;
    Writer(bytes).byte(kCiphertextFormat).byte(type).bytes(label).raw(salt);
    return bytes;
}

Ciphertext Ciphertext::parse(View bytes) {
    Reader reader(bytes, "ciphertext");
    Ciphertext value{Stream::read(reader), reader.fixed<uint32_t>(), reader.rest()};
    if (!fits(value.stream.type, value.sealed.size())) reader.fail("has the wrong size for its type");
    return value;
}

bool Ciphertext::fits(Type type, uint64_t sealed_size) {
    if (sealed_size < kTagSize) return false;
    uint64_t size = sealed_size - kTagSize;
    return type == OPR_TEXT ? size <= kLargestText : size == encoded_size(type);
}

} // namespace opr
