#include "masker/shown.hpp"

namespace opr {
namespace {

// A byte that a mask leaves open becomes the first of these that it allows, so nobody takes it for real.
constexpr View kFillers = "Xx0";

char filler_in(const ByteSet &allowed) {
    for (char filler : kFillers)
        if (allowed.has(filler)) return filler;
    return static_cast<char>(allowed.nth(0));
}

Bytes plainest_in(Type type, const Domain &mask) {
    if (mask.bytes.empty() && !varies_in_length(type)) return from_rank(type, mask.low, mask.scale);
    Bytes text;
    for (const ByteSet &allowed : mask.bytes) text.push_back(filler_in(allowed));
    return text;
}

} // namespace

std::optional<Bytes> shown_value(Type type, ColumnRule &rule, View secret) {
    Bytes kept;
    rule.keep(0, secret, kept);
    Guidance guidance = rule.guidance(0, kept);
    const Domain &mask = guidance.masks.empty() ? guidance.known : guidance.masks.front();
    if (mask.empty(type)) return std::nullopt;
    if (guidance.preferred && mask.contains(type, *guidance.preferred)) return guidance.preferred;
    return plainest_in(type, mask);
}

} // namespace opr
