// What unordered_map and unordered_set leave out of line: the hash of a string, and when a table grows.
#pragma once

#include <algorithm>
#include <cstring>
#include <unordered_map>

// MurmurHash64A, as in libstdc++.so, so that std::hash gives the numbers that it gives outside a pack.
std::size_t std::_Hash_bytes(const void *data, size_t size, size_t seed) {
    constexpr size_t kMultiplier = 0xc6a4a7935bd1e995;
    auto fold = [](size_t value) { return value ^ value >> 47; };
    const auto *bytes = static_cast<const unsigned char *>(data);
    size_t state = seed ^ size * kMultiplier;
    for (size_t at = 0; at < size; at += sizeof(size_t)) {
        size_t word = 0;
        if (size - at >= sizeof word) {
            std::memcpy(&word, bytes + at, sizeof word);
            word = fold(word * kMultiplier) * kMultiplier;
        } else {
            std::memcpy(&word, bytes + at, size - at);
        }
        state = (state ^ word) * kMultiplier;
    }
    return fold(fold(state) * kMultiplier);
}

namespace {

bool is_prime(std::size_t number) {
    for (std::size_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) return false;
    return number >= 2;
}

} // namespace

namespace std::__detail {

size_t _Prime_rehash_policy::_M_next_bkt(size_t at_least) const {
    // No table of more buckets could be allocated, so there is no use in searching for a prime.
    constexpr size_t kMostBuckets = size_t{1} << 25;
    if (at_least == 0) return 1;
    size_t buckets = at_least;
    while (buckets < kMostBuckets && !is_prime(buckets)) buckets++;
    _M_next_resize =
        static_cast<size_t>(static_cast<double>(std::min(buckets, kMostBuckets)) * _M_max_load_factor);
    return buckets;
}

pair<bool, size_t> _Prime_rehash_policy::_M_need_rehash(size_t buckets, size_t present, size_t added) const {
    // A new table starts with room for this many, to spare it the first few steps of growth.
    constexpr size_t kFirstRoom = 11;
    size_t elements = present + added;
    if (elements <= _M_next_resize) return {false, 0};
    if (_M_next_resize == 0) elements = std::max(elements, kFirstRoom);
    auto needed = static_cast<size_t>(static_cast<double>(elements) / _M_max_load_factor);
    if (needed >= buckets) return {true, _M_next_bkt(std::max(needed + 1, 2 * buckets))};
    _M_next_resize = static_cast<size_t>(static_cast<double>(buckets) * _M_max_load_factor);
    return {false, 0};
}

} // namespace std::__detail
