// opreplay-log: reads authenticated logs for opreplay_enclave/log.py. Its requests are in log.proto.
#include <fcntl.h>

#include <map>
#include <set>

#include "common/channel.hpp"
#include "common/outcome_message.hpp"
#include "log/prune.hpp"
#include "opreplay_runtime/messages/log.pb.h"

namespace opr {
namespace {

using messages::LogRequest;

// What a call would take besides its ciphertexts, in fixed fields: operator, outcome, time and duration.
constexpr uint64_t kRawFields = 4 + 4 + 8 + 4;

messages::LogOutline outline_of(const LogReader &log) {
    LogIndex index = log.index();
    const LogHeader &header = log.header();
    messages::LogOutline outline;
    outline.set_signer(Bytes(header.signer.view()));
    outline.set_pack(header.pack);
    outline.set_created(header.created);
    outline.set_follows(Bytes(header.follows.view()));
    outline.set_finished(index.finished);
    outline.set_calls(index.calls);
    outline.set_digest(Bytes(index.latest.view()));
    outline.set_size(index.end);
    for (const ChunkEntry &entry : index.chunks) {
        auto &chunk = *outline.add_chain();
        chunk.set_number(entry.number);
        chunk.set_offset(entry.offset);
        chunk.set_size(entry.end() - entry.offset);
        chunk.set_digest(Bytes(entry.digest.view()));
        chunk.set_first(entry.first);
        chunk.set_calls(entry.calls);
        chunk.set_begin(entry.from);
        chunk.set_end(entry.until);
        chunk.set_erased(entry.erased);
    }
    for (const Erasure &erasure : index.erasures) {
        auto &record = *outline.add_erasures();
        record.set_who(erasure.who);
        record.set_time(erasure.time);
        record.mutable_chunks()->Add(erasure.chunks.begin(), erasure.chunks.end());
    }
    return outline;
}

messages::LogContents contents_of(const LogReader &log) {
    messages::LogContents contents;
    std::set<Bytes> operators;
    std::set<std::pair<Type, Bytes>> labels;
    std::set<uint64_t> queries;
    Chunk chunk;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read_summary(entry, chunk);
        for (View name : chunk.operators())
            if (operators.emplace(name).second) contents.add_operators(Bytes(name));
        for (auto [type, label] : chunk.labels()) {
            if (!labels.emplace(type, label).second) continue;
            auto &added = *contents.add_labels();
            added.set_type(type);
            added.set_label(Bytes(label));
        }
        for (auto [id, text] : chunk.queries()) {
            if (!queries.insert(id).second) continue;
            auto &added = *contents.add_queries();
            added.set_id(id);
            added.set_text(Bytes(text));
        }
    }
    return contents;
}

messages::LogUses uses_of(const LogReader &log) {
    std::set<std::pair<uint64_t, std::vector<Bytes>>> distinct;
    Chunk chunk;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        // The chunk's own numbers are cheaper to compare than texts: the query's, then each label's.
        std::set<std::vector<uint32_t>> in_chunk;
        std::vector<uint32_t> numbers;
        // Most calls are on the same columns as their operator's last, which spares a lookup.
        std::vector<std::vector<uint32_t>> last_of_operator(chunk.operators().size());
        for (Call call; chunk.next(call);) {
            numbers.assign(1, call.query);
            for (uint32_t value : call.arguments()) numbers.push_back(chunk.label_number(value));
            if (numbers == last_of_operator[call.op]) continue;
            last_of_operator[call.op] = numbers;
            if (!in_chunk.insert(numbers).second) continue;
            std::vector<Bytes> labels;
            for (uint32_t value : call.arguments())
                labels.emplace_back(chunk.labels()[chunk.label_number(value)].label);
            distinct.emplace(call.query == kNone ? 0 : chunk.queries()[call.query].id, std::move(labels));
        }
    }
    messages::LogUses uses;
    for (const auto &[query, labels] : distinct) {
        auto &use = *uses.add_uses();
        use.set_query(query);
        for (const Bytes &label : labels) use.add_labels(label);
    }
    return uses;
}

uint64_t raw_size(const Chunk &chunk, uint32_t value) {
    Ciphertext found = chunk.ciphertext(value);
    return found.stream.bytes.size() + sizeof found.counter + found.sealed.size();
}

uint64_t raw_size(const Chunk &chunk, const Call &call) {
    uint64_t size = kRawFields + (call.result == kNone ? 0 : raw_size(chunk, call.result));
    for (uint32_t value : call.arguments()) size += raw_size(chunk, value);
    return size;
}

messages::LogTallies tallies_of(const LogReader &log) {
    using Total = messages::LogTallies::OutcomeTotal;
    std::map<std::tuple<Bytes, uint8_t, uint8_t>, Total> totals;
    Chunk chunk;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        // Nearly all calls end well, so their totals are looked up only once for each chunk.
        std::vector<Total *> ended_well(chunk.operators().size());
        for (Call call; chunk.next(call);) {
            bool is_well = !call.outcome.status && !call.outcome.fault;
            Total *total = is_well ? ended_well[call.op] : nullptr;
            if (!total)
                total = &totals[{Bytes(chunk.operators()[call.op]), call.outcome.status, call.outcome.fault}];
            if (is_well) ended_well[call.op] = total;
            total->set_calls(total->calls() + 1);
            total->set_nanoseconds(total->nanoseconds() + call.duration);
            total->set_raw_bytes(total->raw_bytes() + raw_size(chunk, call));
        }
    }
    messages::LogTallies tallies;
    for (auto &[key, total] : totals) {
        const auto &[op, status, fault] = key;
        total.set_op(op);
        *total.mutable_outcome() = to_message(Outcome{status, fault});
        *tallies.add_totals() = std::move(total);
    }
    return tallies;
}

messages::EncryptedCalls calls_of(const LogReader &log, const LogRequest::OneChunk &place) {
    Chunk chunk;
    log.read(place.offset(), Reader(place.digest()).fixed<Digest>(), chunk);
    messages::EncryptedCalls calls;
    // A chunk numbers its values in the order of their first use, so its numbers are also the reply's.
    auto listed = [&](uint32_t value) {
        if (value == static_cast<uint32_t>(calls.ciphertexts_size()))
            chunk.ciphertext(value).write(*calls.add_ciphertexts());
        return value;
    };
    for (Call call; chunk.next(call);) {
        auto &added = *calls.add_calls();
        added.set_position(call.position);
        added.set_op(Bytes(chunk.operators()[call.op]));
        for (uint32_t value : call.arguments()) added.add_arguments(listed(value));
        if (call.result != kNone) added.set_result(listed(call.result));
        *added.mutable_outcome() = to_message(call.outcome);
        added.set_query(call.query == kNone ? 0 : chunk.queries()[call.query].id);
        added.set_time(call.time);
        added.set_nanoseconds(call.duration);
    }
    return calls;
}

void prune_as_asked(const LogReader &log, const LogRequest::Prune &request) {
    Key key(request.key());
    Erasure erasure{request.who(), microseconds_now(), {request.chunks().begin(), request.chunks().end()}};
    prune(log, erasure, key, File(request.into(), O_RDWR));
}

void serve(const Channel &channel) {
    while (auto request = channel.receive_message<LogRequest>()) {
        LogReader log(request->path());
        messages::LogReply reply;
        switch (request->kind_case()) {
        case LogRequest::kOutline: *reply.mutable_outline() = outline_of(log); break;
        case LogRequest::kContents: *reply.mutable_contents() = contents_of(log); break;
        case LogRequest::kTallies: *reply.mutable_tallies() = tallies_of(log); break;
        case LogRequest::kUses: *reply.mutable_uses() = uses_of(log); break;
        case LogRequest::kCalls: *reply.mutable_calls() = calls_of(log, request->calls()); break;
        case LogRequest::kPrune:
            prune_as_asked(log, request->prune());
            reply.set_prune(true);
            break;
        case LogRequest::KIND_NOT_SET: throw BadInput("a request asks for nothing");
        }
        channel.send_message(reply);
    }
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
