// What the rules say about one argument of one call, in a form that needs no knowledge of any rule.
// This is all that the solver learns of them.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "common/value.hpp"

namespace opr {

struct ByteSet {
    std::array<uint64_t, 4> words{};

    static constexpr ByteSet range(uint8_t first, uint8_t last) {
        ByteSet set;
        for (unsigned byte = first; byte <= last; byte++) set.add(static_cast<uint8_t>(byte));
        return set;
    }
    static constexpr ByteSet of(uint8_t byte) { return range(byte, byte); }
    static constexpr ByteSet all() { return ~ByteSet{}; }

    constexpr void add(uint8_t byte) { words[byte / 64] |= uint64_t{1} << byte % 64; }
    constexpr void remove(uint8_t byte) { words[byte / 64] &= ~(uint64_t{1} << byte % 64); }
    constexpr bool has(uint8_t byte) const { return words[byte / 64] >> byte % 64 & 1; }
    constexpr bool empty() const { return !(words[0] | words[1] | words[2] | words[3]); }
    constexpr unsigned size() const {
        return std::popcount(words[0]) + std::popcount(words[1]) + std::popcount(words[2]) +
               std::popcount(words[3]);
    }
    // The member with `index` smaller ones.
    constexpr uint8_t nth(unsigned index) const {
        unsigned word = 0;
        for (; index >= static_cast<unsigned>(std::popcount(words[word])); word++)
            index -= std::popcount(words[word]);
        uint64_t bits = words[word];
        for (; index > 0; index--) bits &= bits - 1;
        return static_cast<uint8_t>(word * 64 + std::countr_zero(bits));
    }
    constexpr ByteSet operator~() const { return {{~words[0], ~words[1], ~words[2], ~words[3]}}; }
    constexpr ByteSet operator&(const ByteSet &other) const {
        return {{words[0] & other.words[0], words[1] & other.words[1], words[2] & other.words[2],
                 words[3] & other.words[3]}};
    }
    constexpr ByteSet operator|(const ByteSet &other) const { return ~(~*this & ~other); }
    bool operator==(const ByteSet &) const = default;
};

// A set of values of one type.
struct Domain {
    Wide low = 0, high = 0;     // Not text: the ranks from low to high (see rank_of).
    uint8_t scale = 0;          // Decimal.
    std::vector<ByteSet> bytes; // Text: its length, and what each byte may be.
    bool luhn = false; // Text: its digits, which are the bytes limited to digits, pass the Luhn check.
    // Further assertions in SMT-LIB, from a custom rule: on `value`, or on a text's bytes `b0`, `b1`, ...
    // Each is a whole `(assert ...)`, without declarations. `value` is a bit-vector as wide as the
    // encoding, a float's too; a decimal's is its 128-bit coefficient.
    std::string formula;
    // From a substitution table, sorted. If there are `members`, the domain holds no others, and the
    // fields above are only their hull. It never holds a value in `excluded`.
    std::vector<Bytes> members, excluded;

    bool operator==(const Domain &) const = default;
    // Every value with this one's length or scale; and this value alone.
    static Domain like(Type type, View encoded);
    static Domain only(Type type, View encoded);
    // No value at all. As the only mask, it says that the rule cannot hold for this value on any path.
    static Domain nothing(Type type);
    bool empty(Type type) const;
    // The base-2 logarithm of the number of values, `formula` left out.
    double bits(Type type) const;
    // Keeps the values that are also in `other`, which has the same length or scale.
    void intersect(Type type, const Domain &other);
    // Leaves out `formula`, which the solver evaluates.
    bool contains(Type type, View encoded) const;
    void write(Type type, Writer &writer) const;
    static Domain read(Type type, Reader &reader);
};

// The Luhn sum, modulo 10, of the text's bytes at the places that the domain limits to digits.
unsigned luhn_remainder(const Domain &domain, View text);

// How closely a path ties one hidden argument to the others, from the least to the most revealing.
enum class Relation : uint8_t {
    None,
    Equality, // A comparison, whose result the database saw, found it equal to another.
    Exact,    // In any other way, whoever knows the others knows it too.
};

// Whether the column declares a list of values, and whether the secret is on it.
enum class Listing : uint8_t { None, Member, Stranger };

struct Limits {
    uint32_t min_candidates = 10;
    double min_span = 0.01, max_pinned = 0.5;
    std::optional<double> max_bits; // Revealed by the rule and the path together.
    Relation max_relation = Relation::Exact;

    void write(Writer &writer) const;
    static Limits read(Reader &reader);
};

struct Guidance {
    bool is_public = false; // Then `known` is the one value, and there is no release check.
    // What the length, the declared domain and what the rule keeps say about the secret. It holds the secret.
    Domain known;
    // How many bits of the value the declared domain and the length leave open, before anything is kept.
    double open_bits = 0;
    // A stand-in must lie in one of these; the first that the path allows is used. Empty means `known`.
    // A text's length may differ from the secret's.
    std::vector<Domain> masks;
    // Tried first, and dropped (for a text, byte by byte) where the path does not allow it.
    std::optional<Bytes> preferred;
    Limits limits;
    // `known` without what a substitution table kept, if that differs. The path must pass the release check
    // against this too. Or else a table that leaves few values would excuse a path that spells the secret
    // out, even to people who have no table.
    std::optional<Domain> known_without_table{};
    // Whether a number lies between a declared `min` and `max`. If not, and there is no list either, it is
    // also judged among plausible values.
    bool is_bounded = false;
    // A list only says which candidates count. It does not narrow `known`, so no stand-in is taken from it.
    Listing listing = Listing::None;
    Bytes list_digest{}; // For a member: names the ListPart of its length or scale.
    // That part, serialized. It is not written with the guidance.
    std::shared_ptr<const Bytes> list_part{};

    void write(Type type, Writer &writer) const;
    static Guidance read(Type type, Reader &reader);
};

} // namespace opr
