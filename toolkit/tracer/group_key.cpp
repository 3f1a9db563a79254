#include "tracer/group_key.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace opr {
namespace {

// A longer path stands in a key as its digest, which is slower to make but keeps the key small.
constexpr size_t kLongestPathInKey = 256;

// The start of a group's key. It is copied as raw bytes, so it must have no hidden padding.
struct KeyHead {
    uint32_t op, columns[OPR_MAX_ARGUMENTS];
    Levels levels;
    uint8_t disagree, padding[2];
};
static_assert(std::has_unique_object_representations_v<KeyHead>);

void write_path_and_outcome(Writer &key, const Trace &trace) {
    const Path &path = trace.path;
    const Outcome &outcome = trace.outcome;
    // The small fields share two words, so that one append writes them all.
    uint64_t words[] = {path.decisions << 24 | outcome.status << 16 | outcome.fault << 8 |
                            static_cast<uint8_t>(outcome.plain),
                        path.pins.size() << 32 | outcome.site};
    key.raw({reinterpret_cast<const char *>(words), sizeof words});
    if (path.bits.size() + path.pins.size() > kLongestPathInKey)
        key.raw(sha256({path.bits, path.pins}).view());
    else
        key.raw(path.bits).raw(path.pins);
}

} // namespace

size_t GroupKey::Hash::operator()(const Bytes &key) const { return XXH3_64bits(key.data(), key.size()); }

const Bytes &GroupKey::make(const SecretCall &call, const Levels &levels, const Observation &seen) {
    KeyHead head{call.op, {}, levels, seen.disagree, {}};
    for (size_t i = 0; i < call.arity; i++) head.columns[i] = call.columns[i]->number;
    key_.clear();
    Writer key(key_);
    key.fixed(head);
    write_path_and_outcome(key, seen.trace);
    if (seen.reference) write_path_and_outcome(key, *seen.reference);
    for (size_t i = 0; i < call.arity; i++) {
        size_t start = key_.size();
        call.columns[i]->rule->keep(levels.level[i], call.values[i], key_);
        places_[i] = {start, key_.size() - start};
        key.number(places_[i].size);
        if (levels.is_allowed(i)) key.raw(sha256({call.values[i]}).view());
    }
    return key_;
}

WrittenFootprint GroupKey::footprint(const SecretCall &call, const Levels &levels, const Observation &seen) {
    View kept[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < call.arity; i++) kept[i] = View(key_).substr(places_[i].start, places_[i].size);
    return footprints_.write(call, levels, seen, kept);
}

FootprintHashes GroupKey::hashes(const SecretCall &call) const {
    // Each tracer numbers the columns in its own order, so their labels stand in for the numbers.
    uint64_t hash = call.op;
    auto mix = [&](View part) { hash = XXH3_64bits_withSeed(part.data(), part.size(), hash); };
    for (size_t i = 0; i < call.arity; i++) mix(call.columns[i]->label);
    mix(View(key_).substr(offsetof(KeyHead, levels)));
    FootprintHashes hashes{};
    for (size_t i = 0; i < call.arity; i++) hashes[i] = XXH3_64bits_withSeed(&hash, sizeof hash, i);
    return hashes;
}

} // namespace opr
