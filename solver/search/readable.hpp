#pragma once

#include <span>

#include "rules/domain.hpp"

namespace opr {

constexpr ByteSet kPrintable = ByteSet::range(' ', '~');
constexpr ByteSet kContinuation = ByteSet::range(0x80, 0xBF);

// Narrows each byte's set, never to nothing, so that every choice from them is as readable as a text can be:
// printable ASCII where possible, otherwise printable UTF-8, otherwise valid UTF-8.
void make_readable(std::span<ByteSet> text);

// The lower-case letters of a set; failing that its digits, its capitals, or all of it.
ByteSet plainest(const ByteSet &set);

} // namespace opr
