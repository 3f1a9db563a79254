// OpenSSL's EVP interface to GCM spends most of a small value's time on passing parameters. Its GCM is also
// public as <openssl/modes.h>, over any block function, so that is used here, with EVP's AES as the block.
#include "crypto/cipher.hpp"

#include <endian.h>
#include <openssl/evp.h>
#include <openssl/modes.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "common/area.hpp"
#include "crypto/openssl.hpp"

namespace opr {
namespace {

constexpr size_t kBlock = 16, kKeptKeys = 4096;

std::atomic<uint64_t> keys_so_far;

uint64_t forks_so_far() {
    static uint64_t forks = 0;
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forks++; });
    return forks;
}

} // namespace

// GCM asks for the encryption of one counter block after another. A call into EVP costs about the same for
// one block as for several, so all the blocks of a small value are encrypted in one call, and handed out.
struct StreamKey::Blocks {
    static constexpr uint32_t kAtOnce = 16;

    std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX *)> aes{EVP_CIPHER_CTX_new(),
                                                                    EVP_CIPHER_CTX_free};
    uint32_t nonce = 0, first = 0, count = 0;
    unsigned char ready[kAtOnce][kBlock];

    void prepare(uint32_t from, size_t wanted) {
        using Block = uint32_t __attribute__((vector_size(kBlock)));
        first = from;
        count = static_cast<uint32_t>(std::min<size_t>(wanted, kAtOnce));
        Block counters[kAtOnce];
        for (uint32_t i = 0; i < count; i++) counters[i] = Block{nonce, 0, 0, htobe32(first + i)};
        // A failure would leave a value unencrypted, and cannot be thrown through OpenSSL.
        if (EVP_Cipher(aes.get(), ready[0], reinterpret_cast<unsigned char *>(counters), count * kBlock) <= 0)
            abort();
    }

    static void encrypt(const unsigned char *in, unsigned char *out, const void *self) {
        auto &blocks = *static_cast<Blocks *>(const_cast<void *>(self));
        uint32_t number = 0;
        // The counter is read byte by byte, as OpenSSL wrote it, because a wider read would stall the CPU.
        for (const volatile unsigned char *at = in + 12; at < in + kBlock; at++) number = number << 8 | *at;
        if (number - blocks.first >= blocks.count) blocks.prepare(number, kAtOnce);
        std::memcpy(out, blocks.ready[number - blocks.first], kBlock);
    }
};

StreamKey::StreamKey(const Digest &column_key, const Stream &stream)
    : serial_(++keys_so_far), blocks_(std::make_unique<Blocks>()), gcm_(nullptr, CRYPTO_gcm128_release) {
    static EVP_CIPHER *const aes = EVP_CIPHER_fetch(nullptr, "AES-256-ECB", nullptr);
    Digest key = expand_key(column_key, stream.salt());
    require_openssl(blocks_->aes &&
                    EVP_EncryptInit_ex2(blocks_->aes.get(), aes, octets(key.view()), nullptr, nullptr));
    // This asks for the block of zeros, which is block 0 of nonce 0.
    gcm_.reset(CRYPTO_gcm128_new(blocks_.get(), Blocks::encrypt));
    require_openssl(gcm_ != nullptr);
}

StreamKey::~StreamKey() = default;

void StreamKey::start(View stream, uint32_t counter, size_t size) {
    blocks_->nonce = counter;
    blocks_->prepare(1, 1 + (size + kBlock - 1) / kBlock);
    unsigned char nonce[12] = {};
    std::memcpy(nonce, &counter, sizeof counter);
    CRYPTO_gcm128_setiv(gcm_.get(), nonce, sizeof nonce);
    require_openssl(CRYPTO_gcm128_aad(gcm_.get(), octets(stream), stream.size()) == 0);
}

bool StreamKey::open(const Ciphertext &value, char *plain) {
    size_t size = value.plain_size();
    start(value.stream.bytes, value.counter, size);
    const unsigned char *sealed = octets(value.sealed);
    return CRYPTO_gcm128_decrypt(gcm_.get(), sealed, octets(plain), size) == 0 &&
           CRYPTO_gcm128_finish(gcm_.get(), sealed + size, kTagSize) == 0 &&
           is_valid(value.stream.type, {plain, size});
}

void StreamKey::seal(View stream, uint32_t counter, View plain, char *sealed) {
    start(stream, counter, plain.size());
    require_openssl(CRYPTO_gcm128_encrypt(gcm_.get(), octets(plain), octets(sealed), plain.size()) == 0);
    CRYPTO_gcm128_tag(gcm_.get(), octets(sealed + plain.size()), kTagSize);
}

Digest Keyring::column_key(View label) {
    if (columns_.size() >= kKeptKeys) columns_.clear();
    auto [at, added] = columns_.try_emplace(Bytes(label));
    if (added) at->second = key_.derive("column", label);
    return at->second;
}

StreamKey &Keyring::key_of(const Stream &stream) {
    if (StreamKey *known = streams_.find(stream.bytes)) return *known;
    if (streams_.size() >= kKeptKeys) streams_.clear();
    return streams_.add(stream.bytes, column_key(stream.label), stream);
}

Encrypter::Encrypter(Keyring &keyring, Type type, View label, uint64_t limit)
    : column_key_(keyring.column_key(label)), type_(type), label_(label), limit_(limit) {}

View Encrypter::encrypt(View plain, Bytes &buffer) {
    if (!key_ || used_ == limit_ || forks_ != forks_so_far()) {
        stream_ = Stream::make(type_, label_, random_bytes(kSaltSize));
        key_ = std::make_unique<StreamKey>(column_key_, Stream{stream_, type_, label_});
        used_ = 0;
        forks_ = forks_so_far();
    }
    auto counter = static_cast<uint32_t>(used_++);
    size_t sealed_at = stream_.size() + sizeof counter;
    char *out = room_in(buffer, sealed_at + plain.size() + kTagSize);
    Area{out}.raw(stream_).fixed(counter);
    key_->seal(stream_, counter, plain, out + sealed_at);
    return {out, sealed_at + plain.size() + kTagSize};
}

} // namespace opr
