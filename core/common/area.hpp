#pragma once

#include "common/wire.hpp"

namespace opr {

// Like Writer, into memory that the caller has made large enough.
struct Area {
    char *start = nullptr;
    uint32_t size = 0;

    View view() const { return {start, size}; }
    Area &byte(uint8_t value) {
        start[size++] = static_cast<char>(value);
        return *this;
    }
    Area &number(uint64_t value) {
        for (; value >= 0x80; value >>= 7) byte(static_cast<uint8_t>(value | 0x80));
        return byte(static_cast<uint8_t>(value));
    }
    Area &raw(View data) {
        if (!data.empty()) std::memcpy(start + size, data.data(), data.size());
        size += data.size();
        return *this;
    }
    template <class T> Area &fixed(T value) { return raw({reinterpret_cast<char *>(&value), sizeof value}); }
};

// Makes a buffer large enough. It never shrinks, so this is nearly always free.
inline char *room_in(Bytes &buffer, size_t size) {
    if (buffer.size() < size) buffer.resize(size);
    return buffer.data();
}

} // namespace opr
