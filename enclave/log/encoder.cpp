#include "log/encoder.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace opr {
namespace {

constexpr uint32_t kNumberMask = 2 * kChunkValues - 1;
// An intermediate result is named by its distance and a constant by its number: either way the bytes repeat.
constexpr uint32_t kNearby = 32;
// How many bytes beyond its end each area is fetched for writing: a few calls' worth.
constexpr size_t kRecordsAhead = 128, kSealedAhead = 256;
constexpr auto kPublish = std::memory_order_release;

static_assert(kChunkCalls <= UINT16_MAX && std::atomic<Draft::Published>::is_always_lock_free);

uint32_t mark_of(uint64_t hash) { return static_cast<uint32_t>(hash >> 32) & ~kNumberMask; }

} // namespace

void Encoder::set_query(const Query &query) {
    query_text_ = query.text;
    query_ = query.id;
}

void Encoder::begin(const PendingCall &call) {
    Draft::Published before = progress();
    assert(before.stage == Draft::kFinished);
    if (before.calls == 0) draft_.from = draft_.until = call.time;
    // The clock may be set back; times in a chunk never go back.
    draft_.since_previous = std::max(draft_.until, call.time) - draft_.until;
    draft_.until += draft_.since_previous;
    bool defined = call.op_number < operators_.size() && operators_[call.op_number] != kNone;
    draft_.op = defined ? operators_[call.op_number] : define_operator(call);
    draft_.new_query = query_ == last_query_ ? kNone : change_query();
    Area references{draft_.references};
    for (KnownCiphertext &argument : call.arguments) add_argument(argument, references);
    draft_.arguments_end = static_cast<uint8_t>(references.size);
    draft_.progress.store({before.records, ++before.calls, Draft::kRunning}, kPublish);
}

void Encoder::answer(const Outcome &outcome, uint32_t hash, KnownCiphertext *result) {
    Area references{draft_.references, draft_.arguments_end};
    if (result) {
        add_value(*result, stream_of(*result), references);
        expect(result->bytes);
        result_ = tag_hash(result->bytes);
    }
    draft_.result_end = static_cast<uint8_t>(references.size);
    draft_.outcome = outcome;
    draft_.hash = hash;
    Draft::Published before = progress();
    draft_.progress.store({before.records, before.calls, Draft::kAnswered}, kPublish);
}

void Encoder::finish(uint64_t nanoseconds) {
    Draft::Published before = progress();
    assert(before.stage == Draft::kAnswered);
    const Outcome &outcome = draft_.outcome;
    bool short_form = outcome == Outcome{.plain = outcome.plain} && outcome.plain >= -1 && outcome.plain <= 1;
    Area record{areas_.records, before.records};
    record.number(draft_.op);
    record.byte((short_form ? outcome.plain + 1 : kFullOutcome) |
                (draft_.result_end > draft_.arguments_end ? kHasResult : 0) | (draft_.hash ? kHasHash : 0) |
                (draft_.new_query != kNone ? kNewQuery : 0));
    if (draft_.new_query != kNone) record.number(draft_.new_query);
    if (!short_form) {
        Bytes full;
        Writer writer(full);
        outcome.write(writer);
        record.raw(full);
    }
    record.raw({draft_.references, draft_.result_end});
    if (draft_.hash) record.fixed(draft_.hash);
    record.number(draft_.since_previous).number((nanoseconds + kDurationStep / 2) / kDurationStep);
    draft_.progress.store({record.size, before.calls, Draft::kFinished}, kPublish);

    // Stores leave the CPU in order, so one that missed the cache would hold up the next reply.
    __builtin_prefetch(record.start + record.size + kRecordsAhead, 1);
    __builtin_prefetch(areas_.sealed + draft_.sealed + kSealedAhead, 1);
    if (!result_) return;
    uint32_t slot = *result_ % kSlots;
    while (slots_[slot] != 0) slot = (slot + 1) % kSlots;
    slots_[slot] = mark_of(*result_) | static_cast<uint32_t>(values_.size());
    result_.reset();
}

void Encoder::reset() {
    draft_.progress.store({});
    draft_.tables = draft_.sealed = operator_count_ = 0;
    last_query_ = 0;
    if (!values_.empty()) std::fill(slots_.begin(), slots_.end(), 0);
    first_serial_ += values_.size();
    operators_.clear();
    queries_.clear();
    streams_.clear();
    values_.clear();
    keyed_ = {};
}

// The size must not count bytes that are not there yet.
void Encoder::define(Definition kind, View content) {
    uint32_t size = Area{areas_.tables, draft_.tables}.byte(kind).raw(content).size;
    std::atomic_signal_fence(kPublish);
    draft_.tables = size;
}

uint32_t Encoder::define_operator(const PendingCall &call) {
    Bytes content;
    Writer(content).bytes(call.op).number(call.arguments.size());
    define(kOperatorDefinition, content);
    operators_.resize(std::max<size_t>(operators_.size(), call.op_number + 1), kNone);
    return operators_[call.op_number] = operator_count_++;
}

uint32_t Encoder::change_query() {
    last_query_ = query_;
    if (query_ == 0) return 0;
    auto [at, added] = queries_.try_emplace(query_, queries_.size() + 1);
    if (added) {
        Bytes content;
        Writer(content).fixed(query_).bytes(query_text_);
        define(kQueryDefinition, content);
    }
    return at->second;
}

[[gnu::always_inline]] inline Encoder::WrittenStream &Encoder::stream_of(const KnownCiphertext &value) {
    Keyed &keyed = keyed_[value.key % keyed_.size()];
    if (keyed.key != value.key) keyed = {value.key, &look_up_stream(value.bytes)};
    return *keyed.stream;
}

Encoder::WrittenStream &Encoder::look_up_stream(View value) {
    Stream stream = Ciphertext::parse(value).stream;
    if (WrittenStream *known = streams_.find(stream.bytes)) return *known;
    define(kStreamDefinition, stream.bytes);
    return streams_.add(stream.bytes, WrittenStream{static_cast<uint32_t>(streams_.size()), 0,
                                                    static_cast<uint32_t>(stream.bytes.size()),
                                                    varies_in_length(stream.type)});
}

[[gnu::always_inline]] inline void Encoder::add_argument(KnownCiphertext &value, Area &references) {
    auto known = static_cast<uint32_t>(values_.size());
    if (value.serial < first_serial_) {
        WrittenStream &stream = stream_of(value);
        Reader rest(value.bytes.substr(stream.size));
        auto counter = rest.fixed<uint32_t>();
        uint64_t hash = tag_hash(value.bytes);
        uint32_t mark = mark_of(hash), slot = hash % kSlots;
        for (; slots_[slot] != 0; slot = (slot + 1) % kSlots) {
            if ((slots_[slot] & ~kNumberMask) != mark) continue;
            const WrittenValue &seen = values_[(slots_[slot] & kNumberMask) - 1];
            if (seen.stream == stream.number && seen.counter == counter &&
                View(areas_.sealed + seen.offset, seen.size) == rest.rest())
                break;
        }
        if (slots_[slot] == 0) {
            slots_[slot] = mark | (known + 1);
            return add_value(value, stream, references);
        }
        value.serial = first_serial_ + (slots_[slot] & kNumberMask) - 1;
    }
    auto number = static_cast<uint32_t>(value.serial - first_serial_), distance = known - 1 - number;
    references.number(distance < kNearby ? distance << 2 | 3 : number << 2 | 1);
}

[[gnu::always_inline]] inline void Encoder::add_value(KnownCiphertext &value, WrittenStream &stream,
                                                      Area &references) {
    Reader rest(value.bytes.substr(stream.size));
    auto counter = rest.fixed<uint32_t>(), size = static_cast<uint32_t>(rest.rest().size());
    uint32_t offset = draft_.sealed, step = counter - std::exchange(stream.counter, counter);
    value.serial = first_serial_ + values_.size();
    WrittenValue &added = values_.emplace_back();
    added.stream = stream.number;
    added.counter = counter;
    added.offset = offset;
    added.size = size;
    references.number(stream.number << 2 | (step == 1 ? 0 : 2));
    if (step != 1) references.number(step);
    if (stream.varies_in_length) references.number(size - kTagSize);
    std::memcpy(areas_.sealed + offset, rest.rest().data(), size);
    std::atomic_signal_fence(kPublish);
    draft_.sealed = offset + size;
}

} // namespace opr
