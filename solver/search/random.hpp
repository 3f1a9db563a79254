#pragma once

#include <cstdint>

namespace opr {

// SplitMix64. The standard library's distributions may differ between machines, and stand-ins must not.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t z = state_ += 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return z ^ z >> 31;
    }
    uint64_t below(uint64_t limit) {
        return static_cast<uint64_t>(static_cast<unsigned __int128>(next()) * limit >> 64);
    }
    // From 0 to `last`, both included.
    unsigned __int128 up_to(unsigned __int128 last) {
        if (last < UINT64_MAX) return below(static_cast<uint64_t>(last) + 1);
        unsigned __int128 high = next(), bits = high << 64 | next();
        return last + 1 == 0 ? bits : bits % (last + 1);
    }
    bool one_in(uint64_t times) { return below(times) == 0; }
    double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

private:
    uint64_t state_;
};

} // namespace opr
