#include "search/ranks.hpp"

#include <algorithm>

namespace opr {

Ranks Ranks::finite(Type type) {
    int ends = is_float(type) || is_moment(type);
    return {lowest_rank(type) + ends, highest_rank(type) - ends - is_float(type)};
}

Ranks Ranks::of(std::span<const Wide> sorted) {
    Ranks set;
    set.runs_.reserve(sorted.size());
    for (Wide rank : sorted) set.append(rank, rank);
    return set;
}

void Ranks::append(Wide low, Wide high) {
    if (low > high) return;
    if (!runs_.empty() && (low <= runs_.back().high || low - 1 == runs_.back().high))
        runs_.back().high = std::max(runs_.back().high, high);
    else
        runs_.push_back({low, high});
}

Bits Ranks::size() const {
    Bits total = 0;
    for (const Run &run : runs_) total += static_cast<Bits>(run.high) - static_cast<Bits>(run.low) + 1;
    return total;
}

bool Ranks::has(Wide rank) const {
    auto run =
        std::partition_point(runs_.begin(), runs_.end(), [&](const Run &each) { return each.high < rank; });
    return run != runs_.end() && run->low <= rank;
}

Wide Ranks::nth(Bits index) const {
    for (const Run &run : runs_) {
        Bits last = static_cast<Bits>(run.high) - static_cast<Bits>(run.low);
        if (index <= last) return static_cast<Wide>(static_cast<Bits>(run.low) + index);
        index -= last + 1;
    }
    return highest();
}

Ranks Ranks::operator&(const Ranks &other) const {
    if (empty() || other.empty()) return {};
    Ranks both;
    both.runs_.reserve(runs_.size() + other.runs_.size() - 1);
    for (auto a = runs_.begin(), b = other.runs_.begin(); a != runs_.end() && b != other.runs_.end();) {
        both.append(std::max(a->low, b->low), std::min(a->high, b->high));
        if (a->high < b->high)
            ++a;
        else
            ++b;
    }
    return both;
}

Ranks Ranks::operator|(const Ranks &other) const {
    Ranks either;
    either.runs_.reserve(runs_.size() + other.runs_.size());
    for (auto a = runs_.begin(), b = other.runs_.begin(); a != runs_.end() || b != other.runs_.end();) {
        const Run &run = b == other.runs_.end() || (a != runs_.end() && a->low < b->low) ? *a++ : *b++;
        either.append(run.low, run.high);
    }
    return either;
}

Ranks Ranks::operator-(const Ranks &other) const {
    if (empty()) return {};
    Ranks rest;
    rest.runs_.reserve(runs_.size() + other.runs_.size());
    auto removed = other.runs_.begin(), end = other.runs_.end();
    for (const Run &run : runs_) {
        Wide from = run.low;
        while (removed != end && removed->high < from) ++removed;
        for (; removed != end && removed->high < run.high; ++removed) {
            if (from < removed->low) rest.append(from, removed->low - 1);
            from = removed->high + 1;
        }
        // The next removed run reaches to this one's end, and may take from later ones too.
        if (removed == end || removed->low > run.high)
            rest.append(from, run.high);
        else if (from < removed->low)
            rest.append(from, removed->low - 1);
    }
    return rest;
}

Bits bits_of(Type type, Wide rank) {
    if (!is_float(type)) return static_cast<Bits>(rank) & all_ones(width_of(type));
    Bytes encoded = from_rank(type, rank);
    return type == OPR_FLOAT4 ? Reader(encoded).fixed<uint32_t>() : Reader(encoded).fixed<uint64_t>();
}

Wide rank_from_bits(Type type, Bits bits) {
    return rank_of(type, {reinterpret_cast<const char *>(&bits), width_of(type) / 8});
}

} // namespace opr
