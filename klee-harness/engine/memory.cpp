// Objects, and accesses at known addresses. symbolic_memory.cpp has the rest.
#include "engine/memory.hpp"

#include <algorithm>
#include <cstring>

namespace opr {
namespace {

constexpr uint64_t kMostBytes = 1 << 26, kMostObjects = 1 << 20, kMostTerms = 1 << 21, kMostSteps = 1 << 27;
// A search through the longest text compares each byte, and negates the comparison.
constexpr uint64_t kTermsOfInput = 2;
// An address must stay nearer to its own object than to the next (see object_at).
constexpr uint64_t kTooLargeObject = uint64_t{1} << 31;
// Objects keep their buffers for the next call, unless the last call stored more than this.
constexpr uint64_t kMostBytesKept = kMostBytes / 64;
// A released object keeps its buffer, so a large one still counts towards kMostBytes.
constexpr uint64_t kLargestRefunded = 4096;
// An object up to this size is stored whole, which saves extending it again.
constexpr uint64_t kLargestStoredWhole = 512;
// Each eight of them take a term.
constexpr uint64_t kMostBytesForgotten = 4096;

// This stands apart so that the accesses which call it are small enough to be inlined.
[[noreturn, gnu::noinline]] void refuse_access() { throw Unmodelled{"an access outside any object"}; }

} // namespace

void Memory::reset(Terms &terms, uint64_t inputs) {
    if (stored_ > kMostBytesKept) objects_ = std::vector<Object>(bitcode_.statics());
    terms_ = &terms;
    most_terms_ = terms.size() + kMostTerms + kTermsOfInput * inputs;
    call_++;
    next_ = bitcode_.statics();
    stored_ = steps_ = 0;
    silent_work = {};
    released_.clear();
    if (!objects_in_.empty()) objects_in_ = std::unordered_map<Term, int64_t>();
}

void Memory::spend(uint64_t steps) {
    steps_ += steps;
    if (steps_ > kMostSteps) throw too_large("the path takes more steps than the engine's budget");
    if (terms_->size() > most_terms_) throw too_large("the path's constraints are too large");
}

uint64_t Memory::allocate(uint64_t size) {
    if (size >= kTooLargeObject || next_ > kMostObjects) throw too_large("the path needs too much memory");
    uint64_t number = released_.empty() ? next_++ : released_.back();
    if (!released_.empty()) released_.pop_back();
    if (number == objects_.size()) objects_.emplace_back();
    Object &made = objects_[number];
    made.size = size;
    made.call = call_;
    made.bytes.clear();
    made.parts.clear();
    made.writes.clear();
    made.is_constant = false;
    made.unknown_origin.reset();
    return address_of(number);
}

void Memory::release(uint64_t address) {
    Object &gone = objects_[object_at(address)];
    stored_ -= gone.bytes.size() <= kLargestRefunded ? gone.bytes.size() : 0;
    gone.size = 0;
    released_.push_back(static_cast<uint32_t>(object_at(address)));
}

[[gnu::noinline]] void Memory::set_up_global(Object &found, uint64_t number) {
    const Image &image = bitcode_.image(static_cast<uint32_t>(number));
    found.size = image.size;
    found.call = call_;
    found.bytes = image.bytes;
    found.parts.clear();
    found.writes.clear();
    found.is_constant = image.is_constant;
    found.unknown_origin.reset();
}

Memory::Object &Memory::object(uint64_t number) {
    if (number >= next_) refuse_access();
    Object &found = objects_[number];
    if (found.call != call_) set_up_global(found, number);
    return found;
}

Memory::Object &Memory::object_of(uint64_t address, uint64_t size, uint64_t &offset) {
    Object &found = object(address >> 32);
    offset = static_cast<uint32_t>(address);
    if (size > found.size || offset > found.size - size) refuse_access();
    return found;
}

void Memory::extend(Object &object, uint64_t end, bool with_parts) {
    if (end > object.bytes.size()) {
        end = object.size <= kLargestStoredWhole ? object.size : end;
        stored_ += end - object.bytes.size();
        if (stored_ > kMostBytes) throw too_large("the path needs too much memory");
        object.bytes.resize(end);
    }
    if ((with_parts || !object.parts.empty()) && object.parts.size() < object.bytes.size())
        object.parts.resize(object.bytes.size());
}

Value Memory::read(const Object &object, uint64_t offset, unsigned size) {
    // Most reads are of one byte of a text, which is known or a whole term.
    if (size == 1 && offset < object.bytes.size()) {
        uint32_t part = object.parts.empty() ? 0 : object.parts[offset];
        if (part == 0) return {object.bytes[offset], 0};
        if (Term term = part / 16 - 1; terms_->width(term) == 8) return Value::of(*terms_, term);
    }
    return join_parts(object, offset, size);
}

[[gnu::noinline]] Value Memory::join_parts(const Object &object, uint64_t offset, unsigned size) {
    uint64_t stored =
        offset < object.bytes.size() ? std::min<uint64_t>(size, object.bytes.size() - offset) : 0;
    const uint32_t *parts = stored && !object.parts.empty() ? &object.parts[offset] : nullptr;
    uint32_t any = 0;
    for (unsigned i = 0; parts && i < stored; i++) any |= parts[i];
    if (!any) {
        Bits bits = 0;
        if (stored == 8)
            std::memcpy(&bits, &object.bytes[offset], 8);
        else
            for (uint64_t i = stored; i-- > 0;) bits = bits << 8 | object.bytes[offset + i];
        return size <= 8 ? Value{static_cast<uint64_t>(bits), 0}
                         : Value::of(*terms_, terms_->constant(bits, 8 * size));
    }
    // Join runs of bytes, each of which is known or a stretch of one term.
    auto part = [&](unsigned i) { return i < stored ? parts[i] : 0; };
    Term whole = 0;
    for (unsigned first = 0, end; first < size; first = end) {
        uint32_t head = part(first);
        for (end = first + 1;
             end < size && (head ? part(end) == head + end - first && part(end) % 16 : !part(end));)
            end++;
        unsigned bits = 8 * (end - first);
        Term run = head / 16 - 1;
        if (!head)
            run = read(object, offset + first, end - first).term(*terms_, bits);
        else if (bits != terms_->width(run))
            run = terms_->extract(run, head % 16 * 8, bits);
        whole = first ? terms_->apply(Op::Concat, run, whole) : run;
    }
    return Value::of(*terms_, whole);
}

void Memory::write(Object &object, uint64_t offset, unsigned size, Value value) {
    bool known = value.known() || terms_->is_constant(value.symbol - 1);
    if (offset + size > object.bytes.size() || (!known && object.parts.empty()))
        extend(object, offset + size, !known);
    if (!value.known() && known)
        std::memcpy(&object.bytes[offset], &(*terms_)[value.symbol - 1].value, size);
    else if (size == 8)
        std::memcpy(&object.bytes[offset], &value.bits, 8);
    else if (known)
        for (unsigned i = 0; i < size; i++)
            object.bytes[offset + i] = static_cast<uint8_t>(value.bits >> 8 * i);
    if (object.parts.empty()) return;
    for (unsigned i = 0; i < size; i++) object.parts[offset + i] = known ? 0 : value.symbol * 16 + i;
}

Value Memory::load(Value pointer, uint64_t offset, unsigned size) {
    if (uint64_t at = 0; pointer.known())
        if (Object &found = object_of(pointer.bits + offset, size, at); found.is_plain())
            return read(found, at, size);
    auto [found, at] = locate(pointer, offset, size);
    if (std::optional<uint32_t> origin =
            found->unknown_origin ? found->unknown_origin : unknowns_.origin_of(at))
        return Value::of(*terms_, unknowns_.make(8 * size, *origin));
    return Value::of(*terms_, read_after_writes(*found, at, size));
}

void Memory::store(Value pointer, uint64_t offset, unsigned size, Value value) {
    if (uint64_t at = 0; pointer.known())
        if (Object &found = object_of(pointer.bits + offset, size, at); found.writes.empty())
            return write(found, at, size, value);
    auto [found, at] = locate(pointer, offset, size);
    spend(64);
    found->writes.push_back({at, value.term(*terms_, 8 * size)});
}

void Memory::copy(Value to, Value from, uint64_t size) {
    if (size == 0) return;
    silent_work.bytes += size;
    spend(size / 16);
    if (uint64_t target_at = 0, source_at = 0; to.known() && from.known()) {
        Object &target = object_of(to.bits, size, target_at), &source = object_of(from.bits, size, source_at);
        if (target.writes.empty() && source.is_plain()) {
            extend(source, source_at + size, false);
            extend(target, target_at + size, !source.parts.empty());
            std::memmove(&target.bytes[target_at], &source.bytes[source_at], size);
            if (!source.parts.empty())
                std::memmove(&target.parts[target_at], &source.parts[source_at], size * sizeof(uint32_t));
            else if (!target.parts.empty())
                std::fill_n(&target.parts[target_at], size, 0);
            return;
        }
    }
    std::vector<Value> bytes = load_bytes(from, size);
    for (uint64_t i = 0; i < size; i++) store(to, i, 1, bytes[i]);
}

void Memory::fill(Value to, Value byte, uint64_t size) {
    if (size == 0) return;
    silent_work.bytes += size;
    spend(size / 16);
    if (uint64_t at = 0; to.known()) {
        if (Object &target = object_of(to.bits, size, at); target.writes.empty()) {
            if (!byte.known() || byte.bits != 0) extend(target, at + size, !byte.known());
            if (at >= target.bytes.size()) return;
            size = std::min(size, target.bytes.size() - at);
            std::fill_n(&target.bytes[at], size, static_cast<uint8_t>(byte.bits));
            if (!target.parts.empty()) std::fill_n(&target.parts[at], size, byte.symbol * 16);
            return;
        }
    }
    for (uint64_t i = 0; i < size; i++) store(to, i, 1, byte);
}

void Memory::forget(Value pointer, uint32_t origin) {
    Object &found = *locate(pointer, 0, 0).first;
    if (found.is_constant) return;
    uint64_t first = pointer.known() ? static_cast<uint32_t>(pointer.bits) : 0;
    if (first > found.size || found.size - first > kMostBytesForgotten || !found.writes.empty()) {
        found.unknown_origin = origin;
        return;
    }
    spend(found.size - first);
    for (uint64_t at = first; at < found.size; at += sizeof(uint64_t)) {
        auto size = static_cast<unsigned>(std::min<uint64_t>(sizeof(uint64_t), found.size - at));
        write(found, at, size, Value::of(*terms_, unknowns_.make(8 * size, origin)));
    }
}

} // namespace opr
