// OpenSSL's EVP interface to GCM spends most of a small value's time on passing parameters. Its GCM is also
// public as <openssl/modes.h>, over any block function, so that is used here, with EVP's AES as the block.
#include "crypto/cipher.hpp"

#include <openssl/evp.h>
#include <openssl/modes.h>
#include <pthread.h>

#include <algorithm>

#include "crypto/openssl.hpp"

namespace opr {
namespace {

constexpr size_t kBlock = 16, kKeptKeys = 4096;

void encrypt_blocks(const void *aes, const unsigned char *in, unsigned char *out, size_t blocks) {
    // A failure would leave a value unencrypted, and cannot be thrown through OpenSSL.
    if (EVP_Cipher(static_cast<EVP_CIPHER_CTX *>(const_cast<void *>(aes)), out, in, blocks * kBlock) <= 0)
        abort();
}

void one_block(const unsigned char *in, unsigned char *out, const void *aes) {
    encrypt_blocks(aes, in, out, 1);
}

void counter_blocks(const unsigned char *in, unsigned char *out, size_t blocks, const void *aes,
                    const unsigned char *first) {
    constexpr size_t kAtOnce = 32;
    unsigned char pad[kAtOnce * kBlock];
    uint32_t counter;
    std::memcpy(&counter, first + 12, 4);
    counter = __builtin_bswap32(counter);
    while (blocks > 0) {
        size_t now = std::min(blocks, kAtOnce);
        for (size_t i = 0; i < now; i++) {
            uint32_t big_endian = __builtin_bswap32(counter++);
            std::memcpy(pad + i * kBlock, first, 12);
            std::memcpy(pad + i * kBlock + 12, &big_endian, 4);
        }
        encrypt_blocks(aes, pad, pad, now);
        for (size_t i = 0; i < now * kBlock; i++) *out++ = *in++ ^ pad[i];
        blocks -= now;
    }
}

uint64_t forks_so_far() {
    static uint64_t forks = 0;
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forks++; });
    return forks;
}

} // namespace

StreamKey::StreamKey(const Digest &column_key, const Stream &stream)
    : aes_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free), gcm_(nullptr, CRYPTO_gcm128_release) {
    static EVP_CIPHER *const aes = EVP_CIPHER_fetch(nullptr, "AES-256-ECB", nullptr);
    Digest key = expand_key(column_key, stream.salt());
    require_openssl(aes_ && EVP_EncryptInit_ex2(aes_.get(), aes, octets(key.view()), nullptr, nullptr));
    gcm_.reset(CRYPTO_gcm128_new(aes_.get(), one_block));
    require_openssl(gcm_ != nullptr);
}

void StreamKey::start(View stream, uint32_t counter) {
    unsigned char nonce[12] = {};
    std::memcpy(nonce, &counter, sizeof counter);
    CRYPTO_gcm128_setiv(gcm_.get(), nonce, sizeof nonce);
    require_openssl(CRYPTO_gcm128_aad(gcm_.get(), octets(stream), stream.size()) == 0);
}

bool StreamKey::open(const Ciphertext &value, char *plain) {
    start(value.stream.bytes, value.counter);
    size_t size = value.plain_size();
    const unsigned char *sealed = octets(value.sealed);
    return CRYPTO_gcm128_decrypt_ctr32(gcm_.get(), sealed, octets(plain), size, counter_blocks) == 0 &&
           CRYPTO_gcm128_finish(gcm_.get(), sealed + size, kTagSize) == 0;
}

void StreamKey::seal(View stream, uint32_t counter, View plain, char *sealed) {
    start(stream, counter);
    require_openssl(CRYPTO_gcm128_encrypt_ctr32(gcm_.get(), octets(plain), octets(sealed), plain.size(),
                                                counter_blocks) == 0);
    CRYPTO_gcm128_tag(gcm_.get(), octets(sealed + plain.size()), kTagSize);
}

Digest Keyring::column_key(View label) {
    if (columns_.size() >= kKeptKeys) columns_.clear();
    auto [at, added] = columns_.try_emplace(Bytes(label));
    if (added) at->second = key_.derive("column", label);
    return at->second;
}

StreamKey &Keyring::key_of(const Stream &stream) {
    if (auto at = streams_.find(stream.bytes); at != streams_.end()) return at->second;
    if (streams_.size() >= kKeptKeys) streams_.clear();
    return streams_.try_emplace(Bytes(stream.bytes), column_key(stream.label), stream).first->second;
}

bool Keyring::decrypt(const Ciphertext &value, Bytes &plain) {
    plain.resize(value.plain_size());
    return key_of(value.stream).open(value, plain.data()) && is_valid(value.stream.type, plain);
}

Encrypter::Encrypter(Keyring &keyring, Type type, View label, uint64_t limit)
    : column_key_(keyring.column_key(label)), type_(type), label_(label), limit_(limit) {}

Ciphertext Encrypter::encrypt(View plain, Bytes &out) {
    if (!key_ || used_ == limit_ || forks_ != forks_so_far()) {
        stream_ = Stream::make(type_, label_, random_bytes(kSaltSize));
        key_ = std::make_unique<StreamKey>(column_key_, Stream{stream_, type_, label_});
        used_ = 0;
        forks_ = forks_so_far();
    }
    auto counter = static_cast<uint32_t>(used_++);
    size_t sealed_at = stream_.size() + sizeof counter;
    out.resize(sealed_at + plain.size() + kTagSize);
    std::memcpy(out.data(), stream_.data(), stream_.size());
    std::memcpy(out.data() + stream_.size(), &counter, sizeof counter);
    key_->seal(stream_, counter, plain, out.data() + sealed_at);
    View stream = View(out).substr(0, stream_.size());
    View label = stream.substr(stream.size() - kSaltSize - label_.size(), label_.size());
    return {{stream, type_, label}, counter, View(out).substr(sealed_at)};
}

} // namespace opr
