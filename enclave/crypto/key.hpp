// The owner's key, and all that is derived from it. opreplay_enclave/keys.py is the Python twin.
#pragma once

#include <memory>

#include "common/digest.hpp"

struct evp_pkey_st;

namespace opr {

// HMAC-SHA-256.
class KeyedHash {
public:
    explicit KeyedHash(const Digest &key);
    KeyedHash(const KeyedHash &) = default;
    ~KeyedHash();

    Digest operator()(View data) const;

private:
    Digest key_;
};

// Ed25519.
class Signer {
public:
    using Signature = std::array<char, 64>;

    explicit Signer(const Digest &seed);
    const Digest &public_key() const { return public_key_; }
    Signature sign(const Digest &message) const;

private:
    std::shared_ptr<evp_pkey_st> key_;
    Digest public_key_;
};

bool is_signed(const Digest &public_key, const Digest &message, View signature);

class Key {
public:
    // The 32 bytes of `Key.secret` in Python, which reads key files and sends this over a channel.
    explicit Key(View secret);
    Key(const Key &) = default;
    ~Key();

    // HKDF-SHA-256. Each purpose and detail has a key of its own.
    Digest derive(View purpose, View detail = {}) const;
    // Rules use the purpose "rules".
    KeyedHash keyed_hash(View purpose) const { return KeyedHash(derive("keyed hash", purpose)); }
    Signer signer() const { return Signer(derive("signer")); }

private:
    Digest extracted_;
};

// HKDF's second step, for one block of output.
Digest expand_key(const Digest &key, View info);
Bytes random_bytes(size_t size);
// The time that it takes depends on the sizes alone.
bool same_bytes(View one, View other);

} // namespace opr
