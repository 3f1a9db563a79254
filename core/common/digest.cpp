#include "common/digest.hpp"

#include <openssl/evp.h>

#include <memory>

namespace opr {

Digest sha256(std::initializer_list<View> parts) {
    // Fetching the algorithm and making a context cost more than hashing a footprint.
    static EVP_MD *const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    thread_local std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX *)> context(EVP_MD_CTX_new(),
                                                                             EVP_MD_CTX_free);
    Digest digest;
    bool ok = EVP_DigestInit_ex(context.get(), algorithm, nullptr);
    for (View part : parts) ok = ok && EVP_DigestUpdate(context.get(), part.data(), part.size());
    if (!ok || !EVP_DigestFinal_ex(context.get(), reinterpret_cast<uint8_t *>(digest.bytes.data()), nullptr))
        throw CheckFailed("OpenSSL cannot compute SHA-256");
    return digest;
}

std::string to_hex(View data) {
    std::string hex;
    for (unsigned char byte : data) hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return hex;
}

} // namespace opr
