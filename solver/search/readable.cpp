// Chooses the cheapest way to spell the text as a sequence of the forms below, working from its end.
//
// If the first of three bytes must be 0x80 or more, a two-byte Latin letter and one ASCII character cost
// 3 + 0, and one Chinese character costs 4. So the sets become C3-C5, 80-BF and 20-7E.
#include "search/readable.hpp"

#include <algorithm>

namespace opr {
namespace {

struct CharacterForm {
    unsigned cost, length;
    ByteSet bytes[4];
};

constexpr ByteSet span(uint8_t first, uint8_t last) { return ByteSet::range(first, last); }

constexpr CharacterForm kForms[] = {
    {0, 1, {kPrintable}},
    // Blocks in which every code is a visible character.
    {3, 2, {span(0xC3, 0xC5), kContinuation}},
    {4, 3, {span(0xE5, 0xE9), kContinuation, kContinuation}},
    {5, 4, {span(0xF0, 0xF0), span(0x9F, 0x9F), span(0x8C, 0x99), kContinuation}},
    // The rest of UTF-8, then control characters, then what is no character at all.
    {8, 2, {span(0xC3, 0xDF), kContinuation}},
    {8, 2, {span(0xC2, 0xC2), span(0xA0, 0xBF)}},
    {9, 3, {span(0xE1, 0xEC) | span(0xEE, 0xEF), kContinuation, kContinuation}},
    {9, 3, {span(0xE0, 0xE0), span(0xA0, 0xBF), kContinuation}},
    {9, 3, {span(0xED, 0xED), span(0x80, 0x9F), kContinuation}},
    {10, 4, {span(0xF0, 0xF0), span(0x90, 0xBF), kContinuation, kContinuation}},
    {11, 4, {span(0xF1, 0xF3), kContinuation, kContinuation, kContinuation}},
    {11, 4, {span(0xF4, 0xF4), span(0x80, 0x8F), kContinuation, kContinuation}},
    {20, 1, {span(0x01, 0x7F)}},
    {21, 2, {span(0xC2, 0xC2), kContinuation}},
    {22, 1, {span(0x00, 0x00)}},
    {1000, 1, {ByteSet::all()}},
};

bool fits(const CharacterForm &form, std::span<const ByteSet> rest) {
    if (form.length > rest.size()) return false;
    for (unsigned i = 0; i < form.length; i++)
        if ((rest[i] & form.bytes[i]).empty()) return false;
    return true;
}

} // namespace

void make_readable(std::span<ByteSet> text) {
    if (std::none_of(text.begin(), text.end(),
                     [](const ByteSet &set) { return (set & kPrintable).empty(); })) {
        for (ByteSet &set : text) set = set & kPrintable;
        return;
    }
    std::vector<uint64_t> cost(text.size() + 1);
    std::vector<const CharacterForm *> best(text.size(), std::end(kForms) - 1);
    for (size_t at = text.size(); at-- > 0;) {
        cost[at] = UINT64_MAX;
        for (const CharacterForm &form : kForms) {
            if (!fits(form, text.subspan(at)) || form.cost + cost[at + form.length] >= cost[at]) continue;
            cost[at] = form.cost + cost[at + form.length];
            best[at] = &form;
        }
    }
    for (size_t at = 0; at < text.size(); at += best[at]->length)
        for (unsigned i = 0; i < best[at]->length; i++) text[at + i] = text[at + i] & best[at]->bytes[i];
}

} // namespace opr
