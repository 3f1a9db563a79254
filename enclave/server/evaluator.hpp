// Runs operators on ciphertexts: the one place in the enclave that holds a plaintext.
#pragma once

#include "crypto/cipher.hpp"
#include "server/recorder.hpp"
#include "server/scope.hpp"

namespace opr {

struct Evaluation {
    Outcome outcome;
    uint32_t hash = 0;
    View result; // The ciphertext, if there is one. The next call may take it as an argument.
};

class Evaluator {
public:
    Evaluator(const Pack &pack, const Key &key);

    // An operator's number is its index in the pack. The built-in hash comes after the last.
    std::optional<uint32_t> find(View name) const;
    // Throws BadInput if there is no such operator.
    size_t arity(uint64_t op) const;

    // The caller makes room in it before each call.
    void record_with(Recorder *recorder) { recorder_ = recorder; }
    // From now on, whatever has an argument outside the scope throws OutOfScope, and is not recorded.
    void limit_to(Scope scope);

    // Throws BadInput, before the journal or the operator has seen anything, unless the arguments are
    // authentic and of the operator's types. They must not be in memory that others can write.
    // The evaluation lasts until the next call.
    const Evaluation &call(uint32_t op, std::span<const View> arguments);
    // Likewise: encrypts the number of values that went into a fold's total, as an int8.
    const Evaluation &count(View total, int64_t values);
    // Likewise: encrypts a value that the server has. Only the ciphertext and the word are recorded.
    const Evaluation &encrypt(Type type, View label, View plain, uint32_t word);
    // Records a further word about that ciphertext, as a call of kDigestBuiltin or kClockBuiltin.
    void note(View builtin, View ciphertext, uint32_t word);

private:
    // A recently used value: a query's constant, an intermediate result, a row that is being sorted.
    struct alignas(64) Recent {
        uint64_t key = 0, serial = 0; // See KnownCiphertext.
        uint8_t type = 0, size = 0, plain_size = 0;
        char bytes[237]; // The ciphertext, then the plaintext. This size makes the struct four cache lines.
    };
    struct Opened {
        Type type;
        View plain;
        Recent *recent; // If it was found there.
    };
    // Which encrypter serves results of this type from arguments under these keys.
    struct Route {
        Type type;
        size_t arity;
        Encrypter *encrypter;
        uint64_t keys[OPR_MAX_ARGUMENTS];
    };

    void open(std::span<const View> arguments);
    void remember(const KnownCiphertext &value, Type type, View plain);
    void begin(View name, uint32_t number, Type result);
    void journal(View name, uint32_t number, Type result);
    uint32_t number_of(View builtin) const;
    const Evaluation &end(Type type, View plain);
    Encrypter &encrypter_for(Type type);
    Encrypter &encrypter_by_labels(Type type);
    void make_room_for_encrypter();
    uint32_t hash(Type type, View plain) const;

    const Pack &pack_;
    Keyring keyring_;
    KeyedHash hash_;
    Recorder *recorder_ = nullptr;
    Scope scope_;
    std::vector<View> names_;
    std::vector<Recent> recent_;
    std::unordered_map<Bytes, Encrypter> encrypters_;
    std::array<Route, 256> routes_{};
    Encrypter *encrypter_ = nullptr;
    // The running call's arguments.
    size_t arity_ = 0;
    KnownCiphertext operands_[OPR_MAX_ARGUMENTS];
    Opened opened_[OPR_MAX_ARGUMENTS];
    Bytes plain_[OPR_MAX_ARGUMENTS], results_[2], sources_;
    unsigned turn_ = 0;
    Evaluation evaluation_;
};

} // namespace opr
