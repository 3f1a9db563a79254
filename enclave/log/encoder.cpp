#include "log/encoder.hpp"

#include <algorithm>
#include <utility>

namespace opr {
namespace {

constexpr uint32_t kSlots = 2 * kChunkValues, kNumberMask = kSlots - 1;
// An intermediate result is named by its distance and a constant by its number: either way the bytes repeat.
constexpr uint32_t kNearby = 32;

} // namespace

void Encoder::add(const Entry &entry) {
    if (calls++ == 0) from = until = entry.time;
    const Outcome &outcome = entry.outcome;
    bool short_form = outcome == Outcome{.plain = outcome.plain} && outcome.plain >= -1 && outcome.plain <= 1;
    records.number(operator_number(entry));
    records.byte((short_form ? outcome.plain + 1 : kFullOutcome) | (entry.result ? kHasResult : 0) |
                 (entry.hash ? kHasHash : 0) | (entry.query.id != query_ ? kNewQuery : 0));
    if (entry.query.id != query_) {
        query_ = entry.query.id;
        if (query_ && queries_.try_emplace(query_, queries_.size() + 1).second)
            tables.byte(kQueryDefinition).fixed(query_).bytes(entry.query.text);
        records.number(query_ ? queries_[query_] : 0);
    }
    if (!short_form) {
        Bytes full;
        Writer writer(full);
        outcome.write(writer);
        records.raw(full);
    }
    for (const Ciphertext &argument : entry.arguments) add_value(argument);
    if (entry.result) add_value(*entry.result);
    if (entry.hash) records.fixed(entry.hash);
    // The clock may be set back; times in a chunk never go back.
    uint64_t later = std::max(until, entry.time) - until;
    until += later;
    records.number(later).number((entry.duration + kDurationStep / 2) / kDurationStep);
}

uint32_t Encoder::operator_number(const Entry &entry) {
    if (entry.op_number >= operators_.size()) operators_.resize(entry.op_number + 1, kNone);
    uint32_t &number = operators_[entry.op_number];
    if (number == kNone) {
        number = operator_count_++;
        tables.byte(kOperatorDefinition).bytes(entry.op).number(entry.arguments.size());
    }
    return number;
}

Encoder::StreamState &Encoder::stream_state(View stream) {
    if (auto at = streams_.find(stream); at != streams_.end()) return at->second;
    tables.byte(kStreamDefinition).raw(stream);
    return streams_.emplace(stream, StreamState{static_cast<uint32_t>(streams_.size()), 0}).first->second;
}

void Encoder::add_value(const Ciphertext &value) {
    if (slots_.empty()) slots_.resize(kSlots);
    uint64_t hash = value.hash();
    uint32_t mark = static_cast<uint32_t>(hash >> 32) & ~kNumberMask, slot = hash & kNumberMask;
    StreamState &stream = stream_state(value.stream.bytes);
    auto known = static_cast<uint32_t>(values_.size());
    for (; slots_[slot] != 0; slot = (slot + 1) & kNumberMask) {
        if ((slots_[slot] & ~kNumberMask) != mark) continue;
        uint32_t number = (slots_[slot] & kNumberMask) - 1, distance = known - 1 - number;
        const Value &seen = values_[number];
        if (seen.stream != stream.number || seen.counter != value.counter ||
            View(sealed.start + seen.offset, seen.size) != value.sealed)
            continue;
        records.number(distance < kNearby ? distance << 2 | 3 : number << 2 | 1);
        return;
    }
    slots_[slot] = mark | (known + 1);
    values_.push_back(
        {stream.number, value.counter, sealed.size, static_cast<uint32_t>(value.sealed.size())});
    uint32_t step = value.counter - std::exchange(stream.counter, value.counter);
    records.number(stream.number << 2 | (step == 1 ? 0 : 2));
    if (step != 1) records.number(step);
    if (value.stream.type == OPR_TEXT) records.number(value.plain_size());
    sealed.raw(value.sealed);
}

void Encoder::reset() {
    tables.size = records.size = sealed.size = calls = operator_count_ = 0;
    query_ = 0;
    operators_.clear(), queries_.clear(), streams_.clear(), values_.clear();
    std::fill(slots_.begin(), slots_.end(), 0);
}

} // namespace opr
