#pragma once

#include <array>
#include <initializer_list>

#include "common/wire.hpp"

namespace opr {

struct Digest {
    std::array<char, 32> bytes{};
    View view() const { return {bytes.data(), bytes.size()}; }
    bool operator==(const Digest &) const = default;
};

// SHA-256 of the parts, joined.
Digest sha256(std::initializer_list<View> parts);

std::string to_hex(View data);

} // namespace opr
