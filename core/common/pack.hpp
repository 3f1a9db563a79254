// Loads one of a pack's libraries and calls its operators.
#pragma once

#include <optional>
#include <span>

#include "common/value.hpp"

namespace opr {

inline View view(opr_bytes data) { return {reinterpret_cast<const char *>(data.data), data.len}; }

// Every decision of one call (see opr_trace). It does not own its bytes.
struct Path {
    uint64_t decisions = 0;
    View bits, pins;

    bool operator==(const Path &) const = default;
    bool bit(uint64_t at) const { return bits[at / 8] >> (7 - at % 8) & 1; }
    // Names the path in an anonymized log.
    uint64_t digest() const;
};

struct Outcome {
    uint8_t status = 0, fault = OPR_NO_FAULT;
    int8_t plain = 0; // The result, if it is a bool or an order.
    uint32_t site = OPR_NO_SITE;

    bool operator==(const Outcome &) const = default;
    bool returned() const { return !OPR_ENDS_CALL(fault); }
    bool has_result() const { return returned() && status == 0; }
    void write(Writer &writer) const;
    static Outcome read(Reader &reader);
};

// Its views last until the next call into the same Pack.
struct Trace {
    Path path;
    Outcome outcome;
    View result;
    uint64_t leaked = 0;
    bool unchecked = false;
};

// Whether two packs' calls end differently: by status, fault or result. All NaNs are one value.
bool disagree(Type result, const Trace &one, const Trace &other);

// A process runs one call at a time, on one thread. Two Packs may be of the same folder.
class Pack {
public:
    enum class Library { Optimized, Debug };
    explicit Pack(const std::string &folder, Library library = Library::Optimized);
    // Operators that are already in memory. The pack has no folder, so no engine can follow its paths.
    explicit Pack(const opr_pack_interface *loaded) : interface_(loaded) {}

    const std::string &folder() const { return folder_; }
    View digest() const { return interface_->digest; }
    View build() const { return interface_->build; }
    std::span<const opr_signature> operators() const {
        return {interface_->operators, interface_->operator_count};
    }
    std::optional<uint32_t> find(View name) const;

    // The arguments must be valid for the operator's types (see is_valid).
    Trace call(uint32_t op, std::span<const View> arguments) const;

private:
    std::string folder_;
    const opr_pack_interface *interface_;
};

// A pack's own checks catch nearly every fault. What they cannot see happens inside the C library: there,
// this turns a signal into the outcome "crash", and `seconds` without returning into "hang". It takes over
// SIGALRM, which restarts system calls, and must be called on the thread that calls operators.
void guard_calls(unsigned seconds = 5);

} // namespace opr
