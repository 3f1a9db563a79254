// new and delete, over the model of malloc. A program that defines its own keeps them.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

using std::align_val_t, std::nothrow_t, std::size_t;

const nothrow_t std::nothrow{};

namespace {

void *or_bad_alloc(void *block) {
    if (block == nullptr) throw std::bad_alloc();
    return block;
}

void *aligned_block(size_t size, align_val_t alignment) {
    return std::aligned_alloc(static_cast<size_t>(alignment), size);
}

} // namespace

void *operator new(size_t size) { return or_bad_alloc(std::malloc(size)); }
void *operator new[](size_t size) { return operator new(size); }
void *operator new(size_t size, const nothrow_t &) noexcept {
    try {
        return operator new(size);
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}
void *operator new[](size_t size, const nothrow_t &tag) noexcept { return operator new(size, tag); }

void operator delete(void *block) noexcept { std::free(block); }
void operator delete[](void *block) noexcept { operator delete(block); }
void operator delete(void *block, size_t) noexcept { operator delete(block); }
void operator delete[](void *block, size_t) noexcept { operator delete[](block); }
void operator delete(void *block, const nothrow_t &) noexcept { operator delete(block); }
void operator delete[](void *block, const nothrow_t &) noexcept { operator delete[](block); }

void *operator new(size_t size, align_val_t to) { return or_bad_alloc(aligned_block(size, to)); }
void *operator new[](size_t size, align_val_t to) { return operator new(size, to); }
void *operator new(size_t size, align_val_t to, const nothrow_t &) noexcept {
    return aligned_block(size, to);
}
void *operator new[](size_t size, align_val_t to, const nothrow_t &) noexcept {
    return aligned_block(size, to);
}

void operator delete(void *block, align_val_t) noexcept { std::free(block); }
void operator delete[](void *block, align_val_t to) noexcept { operator delete(block, to); }
void operator delete(void *block, size_t, align_val_t to) noexcept { operator delete(block, to); }
void operator delete[](void *block, size_t, align_val_t to) noexcept { operator delete(block, to); }
void operator delete(void *block, align_val_t to, const nothrow_t &) noexcept { operator delete(block, to); }
void operator delete[](void *block, align_val_t to, const nothrow_t &) noexcept {
    operator delete(block, to);
}

template class std::allocator<char>;
template class std::allocator<wchar_t>;

// make_shared asks this only about a deleter's type, which is never its own tag.
bool std::_Sp_make_shared_tag::_S_eq(const type_info &) noexcept { return false; }
