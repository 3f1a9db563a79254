// The building blocks of every binary format and message: LEB128 numbers, fixed-width little-endian
// numbers and length-prefixed bytes. opreplay_runtime/wire.py is the Python twin.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "common/error.hpp"

namespace opr {

using Bytes = std::string;
using View = std::string_view;

class Writer {
public:
    explicit Writer(Bytes &out) : out_(out) {}

    Writer &byte(uint8_t value) {
        out_.push_back(static_cast<char>(value));
        return *this;
    }
    Writer &number(uint64_t value) {
        for (; value >= 0x80; value >>= 7) byte(static_cast<uint8_t>(value | 0x80));
        return byte(static_cast<uint8_t>(value));
    }
    template <class T> Writer &fixed(T value) {
        return raw({reinterpret_cast<char *>(&value), sizeof value});
    }
    Writer &raw(View data) {
        out_.append(data);
        return *this;
    }
    Writer &bytes(View data) { return number(data.size()).raw(data); }

private:
    Bytes &out_;
};

// Safe on hostile input: reading past the end throws BadInput, which names `what` is being read.
class Reader {
public:
    explicit Reader(View data, const char *what = "message") : rest_(data), what_(what) {}

    bool done() const { return rest_.empty(); }
    View rest() const { return rest_; }
    View raw(uint64_t size) {
        if (size > rest_.size()) fail("ends too early");
        View data(rest_.data(), size);
        rest_.remove_prefix(size);
        return data;
    }
    uint8_t byte() { return static_cast<uint8_t>(raw(1)[0]); }
    [[gnu::always_inline]] uint64_t number() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            uint8_t next = byte();
            value |= uint64_t{next & 0x7Fu} << shift;
            if (next < 0x80) return value;
        }
        fail("holds a number that is too long");
    }
    // A number that must be below `limit`, such as an index.
    uint64_t below(uint64_t limit) {
        uint64_t value = number();
        if (value >= limit) fail("holds a number that is out of range");
        return value;
    }
    // The length of a list whose items take at least a byte each.
    uint64_t count() { return below(rest_.size()); }
    template <class T> T fixed() {
        T value;
        std::memcpy(&value, raw(sizeof value).data(), sizeof value);
        return value;
    }
    [[gnu::always_inline]] View bytes() { return raw(number()); }

    [[noreturn]] void fail(const char *how) const { refuse(what_, how); }

private:
    // Apart from the reader, so that the reader can live in registers.
    [[noreturn, gnu::noinline]] static void refuse(const char *what, const char *how) {
        throw BadInput(std::string("the ") + what + " " + how);
    }

    View rest_;
    const char *what_;
};

} // namespace opr
