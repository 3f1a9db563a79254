#include "tracer/footprint_writer.hpp"

#include "footprint/parts.hpp"

namespace opr {
namespace {

// Under `public` no two values share a guidance, so all are forgotten when they take this much.
constexpr size_t kMostHeldBytes = 2 << 20;
// What the hash table and the allocator add to each.
constexpr size_t kOverheadOfArgument = 128;

} // namespace

const FootprintWriter::WrittenArgument &
FootprintWriter::argument(const SecretCall &call, const Levels &levels, size_t at, View kept) {
    const RuledColumn &column = *call.columns[at];
    key_.clear();
    Writer key(key_);
    key.number(column.number).byte(levels.level[at]).bytes(kept).byte(levels.is_allowed(at));
    if (levels.is_allowed(at)) key.raw(call.values[at]);
    if (auto known = arguments_.find(key_); known != arguments_.end()) return known->second;

    if (held_bytes_ > kMostHeldBytes) {
        arguments_.clear();
        held_bytes_ = 0;
    }
    Guidance guidance = guidance_of(call, levels, at, kept);
    WrittenArgument written{{}, guidance.is_public, guidance.list_part};
    Writer writer(written.bytes);
    write_argument(column.type, guidance, writer);
    held_bytes_ += kOverheadOfArgument + key_.size() + written.bytes.size();
    return arguments_.emplace(key_, std::move(written)).first->second;
}

WrittenFootprint FootprintWriter::write(const SecretCall &call, const Levels &levels, const Observation &seen,
                                        std::span<const View> kept) {
    WrittenFootprint written;
    footprint_.clear();
    Writer writer(footprint_);
    write_head(footprint_without_arguments(call.op, seen), call.arity, writer);
    for (size_t at = 0; at < call.arity; at++) {
        const WrittenArgument &found = argument(call, levels, at, kept[at]);
        writer.raw(found.bytes);
        written.is_public[at] = found.is_public;
        if (found.list_part) written.list_parts.push_back(found.list_part);
    }
    written.bytes = footprint_;
    return written;
}

} // namespace opr
