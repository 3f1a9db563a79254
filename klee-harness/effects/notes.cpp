#include "effects/notes.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>

namespace opr::notes {
namespace {

using Source = messages::EffectSource;

// Python compares this many in a few seconds.
constexpr int kMostEffects = 500'000;
constexpr size_t kMostBytes = 64 << 20;
// A position-independent program has nothing mapped below this.
constexpr uintptr_t kLowestAddress = uintptr_t{1} << 32;
constexpr uint64_t kAnyAddress = 0xA5A5'A5A5'A5A5'A5A5;
constexpr uintptr_t kLargestStack = 8 << 20;

Lookup find_object = nullptr;
uint64_t decisions = 0;
size_t bytes_taken = 0;
// The line of each of the user's functions that is running.
std::vector<uint32_t> lines;
std::vector<View> written_by_library;

bool is_mapped(uintptr_t address) {
    static const auto page_size = static_cast<uintptr_t>(getpagesize());
    static std::unordered_map<uintptr_t, bool> pages;
    uintptr_t page = address - address % page_size;
    bool &known = pages[page];
    // Of a page that is not mapped, msync says ENOMEM.
    if (!known) known = msync(reinterpret_cast<void *>(page), 1, MS_ASYNC) == 0;
    return known;
}

// An integer may hold an address, as PostgreSQL's Datum does, so the value decides and not the type. A
// pointer may also be just past its object.
bool is_address(uint64_t word) { return word >= kLowestAddress && (is_mapped(word) || is_mapped(word - 1)); }

void hide_addresses(messages::Effect &effect, bool is_pointer) {
    Bytes &value = *effect.mutable_value();
    for (size_t at = 0; at + sizeof(uint64_t) <= value.size(); at++) {
        uint64_t word;
        std::memcpy(&word, &value[at], sizeof word);
        bool is_aligned = (effect.location() + at) % alignof(void *) == 0 || value.size() == sizeof word;
        if (!is_aligned || !(is_pointer ? word >= kLowestAddress : is_address(word))) continue;
        std::memcpy(&value[at], &kAnyAddress, sizeof word);
        if (value.size() != sizeof word) continue;
        effect.set_is_address(true);
        const ObjectBounds *object = find_object ? find_object(word) : nullptr;
        if (!object || object->base == 0) continue;
        effect.set_extent(object->extent);
        effect.set_offset(word - object->base);
    }
}

// False for an arrival at the line that the function is on already.
bool follow_lines(const Source &source) {
    if (source.kind() == Source::ENTER) lines.push_back(0);
    if (source.kind() == Source::LEAVE) lines.pop_back();
    return source.kind() != Source::LINE || std::exchange(lines.back(), source.line()) != source.line();
}

Source::Spelling spelling_of(Type type) {
    if (is_bytes(type) || is_decimal(type)) return Source::BYTES;
    if (is_float(type)) return Source::FLOAT;
    return is_unsigned(type) ? Source::UNSIGNED : Source::SIGNED;
}

} // namespace

messages::EffectsReply &taken() {
    static messages::EffectsReply reply;
    return reply;
}

void start(Lookup lookup) { find_object = lookup; }

void decision(uint32_t, uint64_t) { decisions++; }

void effect(uint32_t source, const char *location, const char *value, uint64_t size) {
    if (taken().effects_size() == kMostEffects || bytes_taken > kMostBytes) return taken().set_is_cut(true);
    const Source &from = taken().sources(static_cast<int>(source));
    if (!follow_lines(from)) return;
    // The operator may be about to read errno.
    int error = errno;
    messages::Effect &noted = *taken().add_effects();
    noted.set_source(source);
    noted.set_decisions(decisions);
    noted.set_location(reinterpret_cast<uintptr_t>(location));
    if (size > 0) noted.set_value(value, size);
    hide_addresses(noted, from.spelling() == Source::POINTER);
    if (find_object && (from.kind() == Source::WRITE || from.kind() == Source::LIBRARY_WRITE))
        if (uintptr_t base = find_object(noted.location())->base)
            noted.set_written_offset(noted.location() - base);
    bytes_taken += size;
    errno = error;
}

void library_writes(const char *location, uint64_t size) {
    if (lines.empty() || size == 0 || taken().is_cut()) return;
    if (!written_by_library.empty() && written_by_library.back().end() == location)
        written_by_library.back() = {written_by_library.back().data(),
                                     written_by_library.back().size() + size};
    else
        written_by_library.emplace_back(location, size);
}

void library_returned(uint32_t source) {
    // What lies below this frame were the library's own variables, and is garbage now.
    auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    for (View block : written_by_library)
        if (frame - reinterpret_cast<uintptr_t>(block.data()) > kLargestStack)
            effect(source, block.data(), block.data(), block.size());
    written_by_library.clear();
}

void result(Type type, View encoded) {
    Source &source = *taken().add_sources();
    source.set_kind(Source::RESULT);
    source.set_name("the result");
    source.set_spelling(spelling_of(type));
    effect(static_cast<uint32_t>(taken().sources_size() - 1), encoded.data(), encoded.data(), encoded.size());
}

} // namespace opr::notes
