#include "tracer/cases.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace opr {
namespace {

constexpr size_t kMostHeld = 128 << 20, kMostWaiting = 16 << 20, kLongestPathInKey = 256;

struct KeyHead {
    uint32_t op, columns[OPR_MAX_ARGUMENTS];
    Levels levels;
    uint8_t disagree, padding[2];
};
static_assert(std::has_unique_object_representations_v<KeyHead>);

void write_course(Writer &key, const Trace &trace) {
    const auto &[path, outcome] = std::tie(trace.path, trace.outcome);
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

size_t Cases::Hash::operator()(const Bytes &key) const { return XXH3_64bits(key.data(), key.size()); }

Case &Cases::trace(const SecretCall &call, const Levels &levels) {
    if (answers_.waiting() > kMostWaiting) answers_.settle();
    Observation seen = verifier_.run(call.op, {call.values, call.arity});
    KeyHead head{call.op, {}, levels, seen.disagree, {}};
    for (size_t i = 0; i < call.arity; i++) head.columns[i] = call.columns[i]->number;
    key_.clear();
    Writer key(key_);
    write_course(key.fixed(head), seen.trace);
    if (seen.reference) write_course(key, *seen.reference);
    size_t kept_from[2 * OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < call.arity; i++) {
        kept_from[2 * i] = key_.size();
        call.columns[i]->rule->keep(levels.level[i], call.values[i], key_);
        kept_from[2 * i + 1] = key_.size();
        key.number(kept_from[2 * i + 1] - kept_from[2 * i]);
        if (levels.is_allowed(i)) key.raw(sha256({call.values[i]}).view());
    }
    auto known = cases_.find(key_);
    return known != cases_.end() ? known->second : add(call, levels, seen, kept_from);
}

Case &Cases::add(const SecretCall &call, const Levels &levels, const Observation &seen,
                 std::span<const size_t> kept_from) {
    Case fresh{call.op, call.arity, {}, levels, seen.trace.outcome, nullptr};
    std::copy_n(call.columns, call.arity, fresh.columns);
    if (selection_.has_outcome(seen.trace.outcome, seen.disagree)) {
        Footprint footprint{call.op, {seen.trace.path, seen.trace.outcome}, std::nullopt, seen.disagree, {},
                            {}};
        if (seen.reference) footprint.reference = {seen.reference->path, seen.reference->outcome};
        for (size_t i = 0; i < call.arity; i++) {
            const Column &column = *call.columns[i];
            View kept = View(key_).substr(kept_from[2 * i], kept_from[2 * i + 1] - kept_from[2 * i]);
            footprint.types.push_back(column.type);
            Guidance &guidance =
                footprint.arguments.emplace_back(column.rule->guidance(levels.level[i], kept));
            if (levels.is_allowed(i))
                guidance = {true, Domain::only(column.type, call.values[i]), guidance.open_bits, {}, {}, {}};
        }
        fresh.answer = &answers_.ask(footprint);
    }
    held_ += sizeof fresh + 96 + key_.size();
    return cases_.emplace(key_, fresh).first->second;
}

Case *Cases::retry(const SecretCall &call, const Case &withheld) {
    const Verdict &verdict = withheld.answer->verdict;
    if (!verdict.argument || *verdict.argument >= call.arity) return nullptr;
    size_t cause = *verdict.argument;
    Levels levels = withheld.levels;
    if (!verdict.of_mask) {
        if (levels.is_allowed(cause) || !call.columns[cause]->rule->allows(call.values[cause]))
            return nullptr;
        levels.allowed |= static_cast<uint8_t>(1 << cause);
        return &trace(call, levels);
    }
    // The mask that was blamed first; then any other, for the conflict may be between two of them.
    for (size_t step = 0; step < call.arity; step++) {
        size_t at = (cause + step) % call.arity;
        if (levels.is_allowed(at) || levels.level[at] + 1u >= call.columns[at]->rule->levels()) continue;
        levels.level[at]++;
        return &trace(call, levels);
    }
    return nullptr;
}

void Cases::trim() {
    if (held_ + answers_.held() < kMostHeld) return;
    cases_.clear();
    answers_.forget();
    held_ = 0;
}

} // namespace opr
