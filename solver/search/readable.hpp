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

// Draws random members of a set that is not empty.
class ByteDraws {
public:
    explicit ByteDraws(const ByteSet &set) : set_(set) {
        size_t first = 0, last = set.words.size() - 1;
        while (!set.words[first]) first++;
        while (!set.words[last]) last--;
        lowest_ = 64 * first + std::countr_zero(set.words[first]);
        width_ = 64 * last + std::bit_width(set.words[last]) - lowest_;
    }

    // Most sets are a run with a few holes, so a guess between the ends is quicker than counting to a member.
    [[gnu::always_inline]] uint8_t next(Random &random) const {
        for (int tries = 0; tries < kGuesses; tries++)
            if (auto byte = static_cast<uint8_t>(lowest_ + random.below(width_)); set_.has(byte)) return byte;
        return set_.nth(static_cast<unsigned>(random.below(set_.size())));
    }

private:
    static constexpr int kGuesses = 3;

    ByteSet set_;
    unsigned lowest_, width_;
};

inline uint8_t any_of(const ByteSet &set, Random &random) { return ByteDraws(set).next(random); }

} // namespace opr
