// Chooses the cheapest way to spell the text as a sequence of the shapes below, working from its end.
#include "search/readable.hpp"

#include <algorithm>

namespace opr {
namespace {

struct Shape {
    unsigned cost, length;
    ByteSet bytes[4];
};

constexpr ByteSet span(uint8_t first, uint8_t last) { return ByteSet::range(first, last); }
constexpr ByteSet kMore = kContinuation;

constexpr Shape kShapes[] = {
    {0, 1, {kPrintable}},
    // Blocks in which every code is a visible character.
    {3, 2, {span(0xC3, 0xC5), kMore}},
    {4, 3, {span(0xE5, 0xE9), kMore, kMore}},
    {5, 4, {span(0xF0, 0xF0), span(0x9F, 0x9F), span(0x8C, 0x99), kMore}},
    // The rest of UTF-8, then control characters, then what is no character at all.
    {8, 2, {span(0xC3, 0xDF), kMore}},
    {8, 2, {span(0xC2, 0xC2), span(0xA0, 0xBF)}},
    {9, 3, {span(0xE1, 0xEC) | span(0xEE, 0xEF), kMore, kMore}},
    {9, 3, {span(0xE0, 0xE0), span(0xA0, 0xBF), kMore}},
    {9, 3, {span(0xED, 0xED), span(0x80, 0x9F), kMore}},
    {10, 4, {span(0xF0, 0xF0), span(0x90, 0xBF), kMore, kMore}},
    {11, 4, {span(0xF1, 0xF3), kMore, kMore, kMore}},
    {11, 4, {span(0xF4, 0xF4), span(0x80, 0x8F), kMore, kMore}},
    {20, 1, {span(0x01, 0x7F)}},
    {21, 2, {span(0xC2, 0xC2), kMore}},
    {22, 1, {span(0x00, 0x00)}},
    {1000, 1, {ByteSet::all()}},
};

bool fits(const Shape &shape, std::span<const ByteSet> rest) {
    if (shape.length > rest.size()) return false;
    for (unsigned i = 0; i < shape.length; i++)
        if ((rest[i] & shape.bytes[i]).empty()) return false;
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
    std::vector<const Shape *> best(text.size(), std::end(kShapes) - 1);
    for (size_t at = text.size(); at-- > 0;) {
        cost[at] = UINT64_MAX;
        for (const Shape &shape : kShapes) {
            if (!fits(shape, text.subspan(at)) || shape.cost + cost[at + shape.length] >= cost[at]) continue;
            cost[at] = shape.cost + cost[at + shape.length];
            best[at] = &shape;
        }
    }
    for (size_t at = 0; at < text.size(); at += best[at]->length)
        for (unsigned i = 0; i < best[at]->length; i++) text[at + i] = text[at + i] & best[at]->bytes[i];
}

} // namespace opr
