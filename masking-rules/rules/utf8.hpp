// Characters, as the rules count them: a lead byte with its continuation bytes, or else any one byte.
// Where characters begin depends only on each byte's class, so keeping classes states exactly what
// counting characters gives away.
#pragma once

#include "rules/domain.hpp"

namespace opr::rules {

enum ByteClass : uint8_t { kAscii, kContinuation, kLeadOf2, kLeadOf3, kLeadOf4, kNeverUtf8 };

constexpr ByteSet kClassBytes[] = {
    ByteSet::range(0, 0x7F),    ByteSet::range(0x80, 0xBF),
    ByteSet::range(0xC2, 0xDF), ByteSet::range(0xE0, 0xEF),
    ByteSet::range(0xF0, 0xF4), ByteSet::range(0xC0, 0xC1) | ByteSet::range(0xF5, 0xFF)};

constexpr ByteClass class_of(uint8_t byte) {
    if (byte < 0xC0) return byte < 0x80 ? kAscii : kContinuation;
    if (byte < 0xC2 || byte > 0xF4) return kNeverUtf8;
    return byte < 0xE0 ? kLeadOf2 : byte < 0xF0 ? kLeadOf3 : kLeadOf4;
}

// The size of the character that begins at `at`.
inline size_t character_size(View text, size_t at) {
    size_t size = class_of(text[at]);
    if (size < kLeadOf2 || size > kLeadOf4 || size > text.size() - at) return 1;
    for (size_t next = 1; next < size; next++)
        if (class_of(text[at + next]) != kContinuation) return 1;
    return size;
}

// The size of the character that ends just before `end`.
inline size_t character_size_before(View text, size_t end) {
    size_t size = 1;
    while (size < 4 && size < end && class_of(text[end - size]) == kContinuation) size++;
    return size > 1 && character_size(text.substr(0, end), end - size) == size ? size : 1;
}

} // namespace opr::rules
