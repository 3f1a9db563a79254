#include "crypto/key.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "crypto/openssl.hpp"

namespace opr {
namespace {

using SigningContext = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX *)>;

EVP_MAC_CTX *new_hmac() {
    static EVP_MAC *const algorithm = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    char digest[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                               OSSL_PARAM_construct_end()};
    EVP_MAC_CTX *context = EVP_MAC_CTX_new(algorithm);
    require_openssl(context && EVP_MAC_CTX_set_params(context, parameters));
    return context;
}

// The key is given each time, because OpenSSL before 3.0.3 does not start a new message without one.
Digest hmac(EVP_MAC_CTX *context, View key, std::initializer_list<View> parts) {
    Digest digest;
    size_t size = 0;
    require_openssl(EVP_MAC_init(context, octets(key), key.size(), nullptr));
    for (View part : parts) require_openssl(EVP_MAC_update(context, octets(part), part.size()));
    require_openssl(EVP_MAC_final(context, octets(digest.bytes.data()), &size, digest.bytes.size()));
    return digest;
}

EVP_MAC_CTX *shared_hmac() {
    thread_local std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX *)> context(new_hmac(), EVP_MAC_CTX_free);
    return context.get();
}

} // namespace

KeyedHash::KeyedHash(const Digest &key) : key_(key) {}

KeyedHash::~KeyedHash() { OPENSSL_cleanse(key_.bytes.data(), key_.bytes.size()); }

Digest KeyedHash::operator()(View data) const { return hmac(shared_hmac(), key_.view(), {data}); }

Signer::Signer(const Digest &seed)
    : key_(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, octets(seed.view()), seed.bytes.size()),
           EVP_PKEY_free) {
    size_t size = public_key_.bytes.size();
    require_openssl(key_ && EVP_PKEY_get_raw_public_key(key_.get(), octets(public_key_.bytes.data()), &size));
}

Signer::Signature Signer::sign(const Digest &message) const {
    SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    Signature signature;
    size_t size = signature.size();
    require_openssl(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
                    EVP_DigestSign(context.get(), octets(signature.data()), &size, octets(message.view()),
                                   message.bytes.size()) == 1);
    return signature;
}

bool is_signed(const Digest &public_key, const Digest &message, View signature) {
    std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY *)> key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr,
                                                                                    octets(public_key.view()),
                                                                                    public_key.bytes.size()),
                                                        EVP_PKEY_free);
    SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    return key && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
           EVP_DigestVerify(context.get(), octets(signature), signature.size(), octets(message.view()),
                            message.bytes.size()) == 1;
}

Key::Key(View secret) {
    if (secret.size() != 32) throw BadInput("a key must have 32 bytes");
    extracted_ = hmac(shared_hmac(), "opreplay 1", {secret});
}

Key::~Key() { OPENSSL_cleanse(extracted_.bytes.data(), extracted_.bytes.size()); }

Digest Key::derive(View purpose, View detail) const {
    Bytes info;
    Writer(info).raw(purpose).byte(0).raw(detail);
    return expand_key(extracted_, info);
}

Digest expand_key(const Digest &key, View info) { return hmac(shared_hmac(), key.view(), {info, "\1"}); }

bool same_bytes(View one, View other) {
    return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

Bytes random_bytes(size_t size) {
    Bytes bytes(size, '\0');
    require_openssl(RAND_bytes(octets(bytes.data()), static_cast<int>(size)) == 1);
    return bytes;
}

} // namespace opr
