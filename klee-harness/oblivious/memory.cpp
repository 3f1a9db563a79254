#include "oblivious/memory.hpp"

#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace opr::oblivious {
namespace {

// No object is larger, so sums of sizes and offsets within it cannot overflow.
constexpr int64_t kLargestObject = int64_t{1} << 40;

bool is_exact(int64_t offset, Size size) {
    return offset >= 0 && offset < kLargestObject && size && *size > 0 && *size < kLargestObject;
}

bool overlap(int64_t offset, int64_t size, int64_t other_offset, int64_t other_size) {
    return offset < other_offset + other_size && other_offset < offset + size;
}

// A call in a loop allocates many blocks, and a write to one of them leaves the others as they were.
bool is_one_block(Object object) {
    const auto *variable = dyn_cast_or_null<AllocaInst>(object);
    return variable ? variable->isStaticAlloca() : isa_and_nonnull<GlobalVariable>(object);
}

} // namespace

Memory::Content Memory::Content::initial(Object object) {
    auto *global = dyn_cast_or_null<GlobalVariable>(object);
    if (global && global->isConstant() && global->hasInitializer())
        return {{}, Fact::of(*global->getInitializer()).blurred()};
    // A constructor may have put any address into a global, but no secret.
    return {{}, global || object == kElsewhere ? Fact::pointer_to(kElsewhere) : Fact{}};
}

Fact Memory::Content::read(int64_t offset, Size size) const {
    if (auto same = cells.find(offset); same != cells.end() && same->second.size == size)
        return same->second.value;
    Fact value = rest;
    for (const auto &[start, cell] : cells)
        if (!is_exact(offset, size) || overlap(offset, *size, start, cell.size))
            value.widen(cell.value.blurred());
    return value;
}

void Memory::Content::replace(int64_t offset, const Cell &cell) {
    std::erase_if(cells, [&](const auto &entry) {
        const auto &[start, old] = entry;
        if (!overlap(offset, cell.size, start, old.size)) return false;
        bool sticks_out = start < offset || start + old.size > offset + cell.size;
        if (sticks_out) rest.widen(old.value.blurred());
        return true;
    });
    cells.emplace(offset, cell);
}

void Memory::Content::write_somewhere(const Fact &value) {
    Fact perhaps = value.blurred();
    rest.widen(perhaps);
    perhaps.secrecy = std::min(perhaps.secrecy, Secrecy::Doubtful);
    for (auto &[start, cell] : cells) cell.value.widen(perhaps);
}

void Memory::Content::widen(const Content &other) {
    for (auto &[start, cell] : cells) cell.value.widen(other.read(start, cell.size));
    Fact unplaced = other.rest;
    for (const auto &entry : other.cells) {
        int64_t start = entry.first;
        Cell cell = entry.second;
        if (auto same = cells.find(start); same != cells.end() && same->second.size == cell.size) continue;
        auto is_in_the_way = [&](const auto &own) {
            return overlap(start, cell.size, own.first, own.second.size);
        };
        if (any_of(cells, is_in_the_way)) {
            unplaced.widen(cell.value.blurred());
        } else {
            cell.value.widen(rest);
            cells.emplace(start, cell);
        }
    }
    rest.widen(unplaced);
}

Memory::Content &Memory::content_of(Object object) {
    if (!objects_.contains(object)) objects_.emplace(object, Content::initial(object));
    return objects_.at(object);
}

Fact Memory::read(const Fact &pointer, Size size) const {
    std::optional<Fact> value;
    for (auto [object, offset] : pointer.targets) {
        auto written = objects_.find(object);
        Fact there =
            written == objects_.end() ? Content::initial(object).rest : written->second.read(offset, size);
        if (value)
            value->widen(there);
        else
            value = there;
    }
    Fact result = value.value_or(Fact{});
    result.secrecy = std::max(result.secrecy, pointer.secrecy);
    return result;
}

void Memory::write(const Fact &pointer, Size size, const Fact &value) {
    for (auto [object, offset] : pointer.targets) {
        Content &content = content_of(object);
        if (!is_exact(offset, size)) {
            content.write_somewhere(value);
            continue;
        }
        Cell cell{*size, value};
        if (pointer.targets.size() > 1 || !is_one_block(object)) cell.value.widen(content.read(offset, size));
        content.replace(offset, cell);
    }
}

bool Memory::widen(const Memory &other) {
    for (const auto &[object, content] : other.objects_) content_of(object);
    bool has_changed = false;
    for (auto &[object, content] : objects_) {
        auto theirs = other.objects_.find(object);
        if (theirs != other.objects_.end() && theirs->second == content) continue;
        Content before = content;
        content.widen(theirs == other.objects_.end() ? Content::initial(object) : theirs->second);
        has_changed |= content != before;
    }
    return has_changed;
}

} // namespace opr::oblivious
