#pragma once

#include "crypto/cipher.hpp"
#include "log/chunk.hpp"

namespace opr {

// Decrypts a chunk's values when they are first asked for, and each only once.
class Plaintexts {
public:
    explicit Plaintexts(const Key &key) : keyring_(key) {}

    // After each load of the chunk. Earlier views end here.
    void start(const Chunk &chunk);
    // A valid encoding of the value's type. Throws CheckFailed if the value is not authentic.
    View of(uint32_t value) {
        const Chunk::ReadValue &found = chunk_->values_[value];
        if (!opened_[value]) open(value);
        return {plain_.data() + found.offset, found.size - kTagSize};
    }

private:
    void open(uint32_t value);

    Keyring keyring_;
    const Chunk *chunk_ = nullptr;
    Bytes plain_; // Laid out as the chunk's sealed bytes are.
    std::vector<uint8_t> opened_;
};

} // namespace opr
