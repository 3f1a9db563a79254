// First the calls and values are copied out of the logs. Then a pass over the calls fills their table, and
// unites the results of calls that have one key. A result is nearly always logged before its uses, and one
// pass is enough. But each session seals its own chunks, so a use can come first; then a key is out of date
// once its value is united with another, and the pass is repeated.
#include "replay/indexer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>

#include "log/plain_calls.hpp"

namespace opr {
namespace {

// A hash table's bytes. It is at most two thirds full, which keeps its probes short.
uint64_t table_size(uint64_t entries) { return sizeof(uint64_t) * std::bit_ceil(entries + entries / 2 + 1); }

void put(opr_place place, uint64_t offset) { *place.slot = (place.hash & ~OPR_OFFSET_MASK) | offset; }

bool succeeded(const opr_indexed_call &call) { return Outcome{call.status, call.fault}.has_result(); }

template <class Visit> void each_value(const opr_index &index, Visit visit) {
    for (uint64_t at = OPR_INDEX_START; at < index.values.size;) {
        opr_indexed_value &value = *opr_value_at(&index, at);
        visit(at, value);
        at += opr_value_size(value.size);
    }
}

} // namespace

Indexer::Indexer(const std::string &folder)
    : folder_(folder), values_(folder + "/values", index_.values), calls_(folder + "/calls", index_.calls),
      value_slots_(folder + "/value_slots", index_.value_slots),
      call_slots_(folder + "/call_slots", index_.call_slots) {
    values_.append(OPR_INDEX_START);
    calls_.append(OPR_INDEX_START);
    grow_value_slots();
}

void Indexer::add(const LogReader &log, const LogIndex &chain) {
    header_.pruned |= !chain.erasures.empty();
    Chunk chunk;
    for (const ChunkEntry &entry : chain.readable()) {
        log.read(entry.offset, entry.digest, chunk);
        add_calls(chunk);
    }
}

void Indexer::add_calls(Chunk &chunk) {
    std::vector<uint32_t> operators, queries;
    for (View name : chunk.operators()) operators.push_back(operator_number(name));
    for (const Query &query : chunk.queries())
        queries.push_back(opr_query_mark(query.text.data(), query.text.size()));
    query_count_ += queries.size();

    // A chunk numbers its values in the order of their first use.
    std::vector<uint64_t> offsets;
    Bytes bytes;
    auto offset_of = [&](uint32_t value) {
        while (offsets.size() <= value) {
            bytes.clear();
            chunk.ciphertext(static_cast<uint32_t>(offsets.size())).write(bytes);
            offsets.push_back(value_offset(bytes));
        }
        return offsets[value];
    };

    for (Call call; chunk.next(call); call_count_++) {
        View name = chunk.operators()[call.op];
        uint32_t query = call.query == kNone ? 0 : queries[call.query];
        if (name == kEncryptBuiltin || name == kDigestBuiltin || name == kClockBuiltin) {
            uint32_t value = call.arity ? call.values[0] : call.result;
            if (value != kNone && call.hash) add_encryption(name, call.hash, offset_of(value), query);
            continue;
        }
        bool counts = name == kCountBuiltin;
        opr_indexed_call *stored = opr_call_at(&index_, calls_.append(opr_call_size(call.arity)));
        std::ranges::transform(call.arguments(), reinterpret_cast<uint64_t *>(stored + 1), offset_of);
        *stored = {
            .result = call.result == kNone ? 0 : offset_of(call.result),
            .op = operators[call.op],
            .query = query,
            .count = counts ? call.hash : 0,
            .hash = counts ? 0 : call.hash,
            .duration =
                static_cast<uint32_t>(std::min<uint64_t>(call.duration / OPR_DURATION_STEP, UINT32_MAX)),
            .arity = call.arity,
            .status = call.outcome.status,
            .fault = call.outcome.fault,
            .plain = call.outcome.plain,
        };
    }
}

// The index has a call with no arguments for each way in which a clone can ask for the ciphertext.
void Indexer::add_encryption(View builtin, uint32_t word, uint64_t ciphertext, uint32_t query) {
    if (builtin == kEncryptBuiltin) {
        half_digests_[ciphertext] = word;
        return;
    }
    opr_indexed_call call{};
    call.result = ciphertext;
    call.query = query;
    call.op = operator_number(builtin == kClockBuiltin ? kClockBuiltin : kEncryptBuiltin);
    call.count = word;
    if (builtin == kDigestBuiltin) {
        auto first = half_digests_.extract(ciphertext);
        if (!first) return; // Its chunk was erased.
        call.count = first.mapped();
        call.hash = word;
    }
    *opr_call_at(&index_, calls_.append(opr_call_size(0))) = call;
}

uint32_t Indexer::operator_number(View name) {
    auto number = static_cast<uint32_t>(std::ranges::find(operators_, name) - operators_.begin());
    if (number == operators_.size()) operators_.emplace_back(name);
    return number;
}

uint64_t Indexer::value_offset(View ciphertext) {
    auto size = static_cast<uint32_t>(ciphertext.size());
    opr_place place = opr_find_value(&index_, ciphertext.data(), size);
    if (opr_found(place)) return opr_found(place);
    uint64_t offset = values_.append(opr_value_size(size));
    opr_indexed_value *value = opr_value_at(&index_, offset);
    *value = {offset, size, 0};
    std::memcpy(value + 1, ciphertext.data(), size);
    put(place, offset);
    if (table_size(++value_count_) > index_.value_slots.size) grow_value_slots();
    return offset;
}

void Indexer::grow_value_slots() {
    value_slots_.reset(table_size(2 * value_count_));
    each_value(index_, [&](uint64_t offset, const opr_indexed_value &value) {
        put(opr_find_value(&index_, opr_bytes_of(&value), value.size), offset);
    });
}

uint64_t Indexer::finish() {
    for (uint32_t pass = 1; !key_calls(pass);) pass++;
    each_value(index_, [&](uint64_t offset, opr_indexed_value &value) {
        if (value.representative != offset) value.representative = representative(offset);
    });
    values_.finish();
    calls_.finish();
    Bytes header;
    Writer(header).fixed(header_);
    for (const Bytes &name : operators_) Writer(header).raw(name).byte(0);
    File(folder_ + "/header", O_WRONLY | O_CREAT | O_EXCL).write_at(0, header);
    return call_count_;
}

// False if the pass must be repeated.
bool Indexer::key_calls(uint32_t pass) {
    call_slots_.reset(table_size(call_count_ + query_count_));
    auto put_if_new = [&](const opr_call_key &key, uint64_t offset) {
        if (opr_place place = opr_find_call(&index_, &key); !opr_found(place)) put(place, offset);
    };
    bool settled = true;
    uint32_t query = 0;
    auto clock = static_cast<uint32_t>(std::ranges::find(operators_, kClockBuiltin) - operators_.begin());
    for (uint64_t at = OPR_INDEX_START; at < index_.calls.size;
         at += opr_call_size(opr_call_at(&index_, at)->arity)) {
        const opr_indexed_call &call = *opr_call_at(&index_, at);
        if (std::exchange(query, call.query) != call.query && query)
            put_if_new({OPR_FIRST_CALL, 0, 0, query, {}}, at);
        opr_call_key key = key_of(call, pass);
        opr_place place = opr_find_call(&index_, &key);
        const opr_indexed_call *earlier = opr_found(place) ? opr_call_at(&index_, opr_found(place)) : nullptr;
        if (call.op == clock) {
            // A clock is no function. Its last reading is the one that met the most of today's rows.
            put(place, at);
            key.query = query;
            put(opr_find_call(&index_, &key), at);
        } else if (!earlier || (!succeeded(*earlier) && succeeded(call))) {
            // A call that was cut short once may have run to its end later.
            put(place, at);
        } else if (earlier->result && call.result) {
            // Each query can then be given the very ciphertexts that it got.
            key.query = query;
            if (query != earlier->query) put_if_new(key, at);
            settled &= unite(earlier->result, call.result, pass);
        }
    }
    return settled;
}

opr_call_key Indexer::key_of(const opr_indexed_call &call, uint32_t pass) {
    opr_call_key key{call.op, opr_asked_of(&call), call.arity, 0, {}};
    for (uint32_t i = 0; i < call.arity; i++) {
        key.arguments[i] = representative(opr_arguments_of(&call)[i]);
        // Not writing what is there already keeps the page clean.
        if (uint32_t &keyed = opr_value_at(&index_, key.arguments[i])->keyed_in; keyed != pass) keyed = pass;
    }
    return key;
}

// False if that leaves a key of this pass out of date.
bool Indexer::unite(uint64_t one, uint64_t other, uint32_t pass) {
    opr_indexed_value *kept = opr_value_at(&index_, representative(one));
    opr_indexed_value *joining = opr_value_at(&index_, representative(other));
    if (kept == joining) return true;
    if (joining->keyed_in == pass && kept->keyed_in != pass) std::swap(kept, joining);
    joining->representative = kept->representative;
    return joining->keyed_in != pass;
}

uint64_t Indexer::representative(uint64_t value) {
    uint64_t root = opr_representative(&index_, value);
    while (value != root) value = std::exchange(opr_value_at(&index_, value)->representative, root);
    return root;
}

} // namespace opr
