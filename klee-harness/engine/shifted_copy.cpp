// A copy of many bytes from an offset that is a term.
//
// Read one by one, each of n bytes chooses among m places, which takes n * m terms. Here all the bytes are
// moved together, once for each bit of the offset, which takes about (n + m) * log m. To copy 2 bytes of
// "abcde" from an offset of 0 to 3:
//
//   bit 1 moves by 2    x y z  =  bit 1 ? c d e : a b c
//   bit 0 moves by 1    copy   =  bit 0 ? y z : x y
#include <algorithm>
#include <bit>

#include "engine/memory.hpp"

namespace opr {
namespace {

// Up to this many choices, reading byte by byte gives formulas that are easier to read and to simplify.
constexpr uint64_t kFewChoices = 4096;

} // namespace

std::vector<Value> Memory::load_bytes(Value from, uint64_t size) {
    std::vector<Value> bytes;
    if (!from.known() && size > 1) {
        auto [source, offset] = locate(from, 0, 1);
        if (source->is_plain() && !unknowns_.origin_of(offset) && size <= source->size) {
            auto last = static_cast<uint64_t>(
                std::min<Bits>(source->size - size, terms_->unsigned_bounds(offset).high));
            if (size * last > kFewChoices) return read_shifted(*source, offset, last, size);
        }
    }
    for (uint64_t i = 0; i < size; i++) bytes.push_back(load(from, i, 1));
    return bytes;
}

// The offset is at most `last`.
std::vector<Value> Memory::read_shifted(const Object &source, Term offset, uint64_t last, uint64_t size) {
    Terms &t = *terms_;
    spend(size + last);
    std::vector<Term> window;
    for (uint64_t i = 0; i < size + last; i++) window.push_back(read(source, i, 1).term(t, 8));
    for (unsigned bit = std::bit_width(last); bit-- > 0;) {
        uint64_t distance = uint64_t{1} << bit;
        Term moves = t.extract(offset, bit, 1);
        for (uint64_t i = 0; i + distance < window.size() && i + 1 < size + distance; i++) {
            window[i] = t.choose(moves, window[i + distance], window[i]);
            spend(1);
        }
    }
    std::vector<Value> bytes;
    for (uint64_t i = 0; i < size; i++) bytes.push_back(Value::of(t, window[i]));
    return bytes;
}

} // namespace opr
