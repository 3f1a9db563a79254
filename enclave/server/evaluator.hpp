// Runs operators on ciphertexts: the one place in the enclave that holds a plaintext.
#pragma once

#include "crypto/cipher.hpp"
#include "log/journal.hpp"

namespace opr {

class Evaluator {
public:
    Evaluator(const Pack &pack, const Key &key);

    // An operator's number is its index in the pack. The built-in hash comes after the last.
    std::optional<uint32_t> find(View name) const;
    // Throws BadInput if there is no such operator.
    size_t arity(uint64_t op) const;

    // Where calls go from now on; null for nowhere.
    void record_in(Journal *journal) { journal_ = journal; }
    void set_query(View text);

    // Throws BadInput, before the journal or the operator has seen anything, unless the arguments are
    // authentic and of the operator's types. They must not be in memory that others can write, and must
    // last until `settle`, which must follow.
    const Entry &call(uint32_t op, std::span<const View> arguments);
    // Likewise: encrypts the number of values that went into a fold's total, as an int8.
    const Entry &count(View total, int64_t values);
    // The ciphertext that the last call gave, if any. The next call may take it as an argument.
    View result() const { return entry_.result ? View(results_[turn_]) : View(); }
    void settle();

private:
    // A recently used value: a query's constant, an intermediate result, a row that is being sorted.
    struct Recent {
        uint16_t size = 0;
        char bytes[254]; // The ciphertext, then the plaintext.
    };

    void begin(View name, uint32_t number, size_t arity, Type result);
    void give(View plain);
    const Entry &answer();
    View decrypt(View bytes, const Ciphertext &value, Bytes &plain);
    void remember(View bytes, const Ciphertext &value, View plain);
    Encrypter &encrypter_for(Type type);
    uint32_t hash(Type type, View plain) const;

    const Pack &pack_;
    Keyring keyring_;
    KeyedHash hash_;
    Journal *journal_ = nullptr;
    std::vector<Recent> recent_;
    std::unordered_map<Bytes, Encrypter> encrypters_;
    Encrypter *encrypter_ = nullptr;
    Entry entry_;
    Ciphertext arguments_[OPR_MAX_ARGUMENTS];
    Bytes plain_[OPR_MAX_ARGUMENTS], results_[2], query_, sources_;
    unsigned turn_ = 0;
    uint64_t began_ = 0;
};

} // namespace opr
