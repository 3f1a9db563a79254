#include "crypto/ciphertext.hpp"

namespace opr {

Bytes Stream::make(Type type, View label, View salt) {
    Bytes bytes;
    Writer(bytes).byte(kCiphertextFormat).byte(type).bytes(label).raw(salt);
    return bytes;
}

} // namespace opr
