// Accesses whose offset is a term.
#include <algorithm>
#include <bit>

#include "engine/memory.hpp"

namespace opr {
namespace {

constexpr uint64_t kMostPlaces = 1 << 16;
constexpr unsigned kDeepestPointer = 8192;
// zero_bits() visits both operands, so its work doubles with each level.
constexpr unsigned kDeepestAlignment = 6;
// Addresses this close together can be told to lie in one object from their bounds alone.
constexpr unsigned kWidestPointerRange = 1u << 30;

// How many of a term's lowest bits are certain to be zero, up to 16.
unsigned zero_bits(const Terms &terms, Term term, unsigned depth = 0) {
    const Node &node = terms[term];
    auto of = [&](Term operand) { return zero_bits(terms, operand, depth + 1); };
    if (node.op == Op::Const) return std::countr_zero(static_cast<uint16_t>(node.value));
    if (depth > kDeepestAlignment) return 0;
    switch (node.op) {
    case Op::Add:
    case Op::Sub: return std::min(of(node.a), of(node.b));
    case Op::Ite: return std::min(of(node.b), of(node.c));
    case Op::Mul: return std::min(16u, of(node.a) + of(node.b));
    case Op::ZExt:
    case Op::SExt: return of(node.a);
    default: return 0;
    }
}

// Splits a term into a constant and what `op` applies it to.
uint64_t peel(const Terms &terms, Term &term, Op op, uint64_t neutral) {
    const Node &node = terms[term];
    if (node.op != op || !terms.is_constant(node.b)) return neutral;
    term = node.a;
    return static_cast<uint64_t>(terms[node.b].value);
}

} // namespace

// Counts the objects' numbers as the term adds and subtracts their addresses. An index counts as none.
int64_t Memory::object_in(Term term, unsigned depth) {
    const Node &node = (*terms_)[term];
    auto number = [](Bits address) {
        return static_cast<int32_t>(object_at(static_cast<uint64_t>(address)));
    };
    if (auto [low, high] = terms_->signed_bounds(term);
        high - low < kWidestPointerRange && number(low) == number(high))
        return number(low);
    if (node.op != Op::Add && node.op != Op::Sub && node.op != Op::Ite) return 0;
    if (auto known = objects_in_.find(term); known != objects_in_.end()) return known->second;
    if (depth > kDeepestPointer) throw too_large("a pointer depends on too much of the input");
    bool chosen = node.op == Op::Ite;
    int64_t a = object_in(chosen ? node.c : node.a, depth + 1), b = object_in(node.b, depth + 1);
    if (chosen && a && b && a != b) throw Unmodelled{"the input decides which object a pointer points into"};
    return objects_in_[term] = chosen ? (a ? a : b) : node.op == Op::Add ? a + b : a - b;
}

uint64_t Memory::base_of(Term pointer) {
    int64_t number = object_in(pointer, 0);
    if (std::optional<uint32_t> origin = unknowns_.origin_of(pointer); origin && number <= 0) {
        unknowns_.lose_precision(*origin);
        throw Unmodelled{"a pointer is unknown"};
    }
    return address_of(static_cast<uint64_t>(number));
}

uint64_t Memory::extent(uint64_t address) {
    const Object &found = object(object_at(address));
    Bits end = found.unknown_origin ? found.size : found.bytes.size();
    for (Write write : found.writes)
        end = std::max(end, terms_->unsigned_bounds(write.offset).high + terms_->width(write.value) / 8);
    return static_cast<uint64_t>(std::min<Bits>(end, found.size));
}

std::pair<Memory::Object *, Term> Memory::locate(Value pointer, uint64_t offset, unsigned size) {
    uint64_t base = pointer.known() ? address_of(object_at(pointer.bits)) : base_of(pointer.symbol - 1);
    Object &found = object(object_at(base));
    if (found.size < size) throw Unmodelled{"an access outside any object"};
    return {&found, terms_->apply(Op::Add, pointer.term(*terms_, 64), terms_->constant(offset - base, 64))};
}

// The values of `offset` from 0 to `last`. The index is the operator's own where that can be told, so that a
// table read with a byte is a function of that byte.
Memory::Places Memory::places(Term offset, uint64_t last) {
    Terms &t = *terms_;
    Term varying = offset;
    __int128 start = static_cast<int64_t>(peel(t, varying, Op::Add, 0));
    Term index = varying;
    __int128 stride = static_cast<int64_t>(peel(t, index, Op::Mul, 1));
    auto [low, high] = t.signed_bounds(index);
    constexpr __int128 kFar = __int128{1} << 61;
    if (stride <= 0 || low * stride < -kFar || high * stride > kFar || start < -kFar || start > kFar) {
        unsigned shift = zero_bits(t, varying);
        stride = __int128{1} << shift;
        start &= stride - 1;
        index = t.apply(Op::LShr, offset, t.constant(shift, 64));
        low = 0;
        high = kFar;
    } else if (t[index].op == Op::ZExt || t[index].op == Op::SExt) {
        index = t[index].a;
    }
    auto floor_divide = [&](__int128 bytes) { return bytes / stride - (bytes % stride < 0); };
    low = std::max(low, -floor_divide(start));
    high = std::min(high, floor_divide(last - start));
    if (high - low >= kMostPlaces) throw too_large("the input decides among too many places to read");
    return {t.apply(Op::Sub, index, t.constant(low, t.width(index))),
            static_cast<uint64_t>(start + low * stride), static_cast<uint64_t>(stride),
            static_cast<uint64_t>(std::max<__int128>(0, high - low + 1))};
}

Term Memory::read_anywhere(const Object &object, Term offset, unsigned size) {
    Terms &t = *terms_;
    unsigned width = 8 * size;
    if (t.is_constant(offset))
        return read(object, static_cast<uint64_t>(t[offset].value), size).term(t, width);
    Term value = t.constant(0, width);
    if (object.bytes.empty()) return value;
    Places among = places(offset, std::min(object.size - size, object.bytes.size() - 1));
    spend(among.count);

    std::vector<Value> found(among.count);
    std::vector<Bits> entries;
    for (uint64_t i = 0; i < among.count; i++) {
        found[i] = read(object, among.start + i * among.stride, size);
        if (found[i].known() || t.is_constant(found[i].symbol - 1))
            entries.push_back(found[i].known() ? found[i].bits : t[found[i].symbol - 1].value);
    }
    // As in the map of a block that is all set. A check has already kept the offset within the object.
    if (!entries.empty() && object.bytes.size() == object.size &&
        std::ranges::count(entries, entries[0]) == std::ssize(found))
        return t.constant(entries[0], width);
    if (entries.size() == among.count) return t.look_up(entries, among.index, width);
    for (uint64_t i = among.count; i-- > 0;)
        value = t.choose(t.apply(Op::Eq, among.index, t.constant(i, t.width(among.index))),
                         found[i].term(t, width), value);
    return value;
}

Term Memory::read_after_writes(const Object &object, Term offset, unsigned size) {
    Terms &t = *terms_;
    spend(16 * object.writes.size());
    auto is_aligned = [&](Term at) { return std::has_single_bit(size) && 1u << zero_bits(t, at) >= size; };
    auto is_whole = [&](Write write) { return t.width(write.value) == 8 * size && is_aligned(write.offset); };
    auto plus = [&](Term at, unsigned bytes) { return t.apply(Op::Add, at, t.constant(bytes, 64)); };
    if (size > 1 && !object.writes.empty() &&
        !(is_aligned(offset) && std::ranges::all_of(object.writes, is_whole))) {
        Term value = read_after_writes(object, offset, 1);
        for (unsigned i = 1; i < size; i++)
            value = t.apply(Op::Concat, read_after_writes(object, plus(offset, i), 1), value);
        return value;
    }
    // Each piece of a write is now either exactly what is read, or apart from it.
    Term value = read_anywhere(object, offset, size);
    for (Write write : object.writes)
        for (unsigned at = 0; at < t.width(write.value) / 8; at += size)
            value = t.choose(t.apply(Op::Eq, offset, plus(write.offset, at)),
                             t.extract(write.value, 8 * at, 8 * size), value);
    return value;
}

} // namespace opr
