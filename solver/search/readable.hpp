// Choices of bytes that make a text easy to read.
#pragma once

#include <span>

#include "rules/domain.hpp"
#include "search/random.hpp"

namespace opr {

constexpr ByteSet kPrintable = ByteSet::range(' ', '~');
constexpr ByteSet kContinuation = ByteSet::range(0x80, 0xBF);

// Narrows each byte's set, never to nothing, so that every choice from them is as readable as a text can be:
// printable ASCII where possible, otherwise printable UTF-8, otherwise valid UTF-8.
void make_readable(std::span<ByteSet> text);

// The lower-case letters of a set; failing that its digits, its capitals, or all of it.
inline ByteSet plainest(const ByteSet &set) {
    static constexpr ByteSet kinds[] = {ByteSet::range('a', 'z'), ByteSet::range('0', '9'),
                                        ByteSet::range('A', 'Z')};
    for (const ByteSet &kind : kinds)
        if (!(set & kind).empty()) return set & kind;
    return set;
}

// A random member of a set that is not empty.
inline uint8_t any_of(const ByteSet &set, Random &random) {
    // Most sets are a run with a few holes, so a guess between the ends is quicker than counting to a member.
    constexpr int kGuesses = 3;
    size_t first = 0, last = set.words.size() - 1;
    while (!set.words[first]) first++;
    while (!set.words[last]) last--;
    unsigned low = 64 * first + std::countr_zero(set.words[first]),
             end = 64 * last + std::bit_width(set.words[last]);
    for (int tries = 0; tries < kGuesses; tries++)
        if (auto byte = static_cast<uint8_t>(low + random.below(end - low)); set.has(byte)) return byte;
    return set.nth(static_cast<unsigned>(random.below(set.size())));
}

} // namespace opr
