// opreplay-log: reads authenticated logs for opreplay_enclave/log.py. Only pruning is given a key.
#include <fcntl.h>

#include <map>
#include <set>

#include "common/channel.hpp"
#include "log/prune.hpp"

namespace opr {
namespace {

void write_index(const LogReader &log, Writer &out) {
    LogIndex index = log.index();
    const LogHeader &header = log.header();
    out.fixed(header.signer).bytes(header.pack).number(header.created).fixed(header.follows);
    out.byte(index.finished).number(index.calls).fixed(index.latest).number(index.end);
    out.number(index.chunks.size());
    for (const ChunkEntry &entry : index.chunks) {
        out.number(entry.number).number(entry.offset).number(entry.end() - entry.offset).fixed(entry.digest);
        out.number(entry.first).number(entry.calls).number(entry.from).number(entry.until).byte(entry.erased);
    }
    out.number(index.erasures.size());
    for (const Erasure &erasure : index.erasures) {
        out.bytes(erasure.who).number(erasure.time).number(erasure.chunks.size());
        for (uint64_t number : erasure.chunks) out.number(number);
    }
}

// Each distinct operator, label and query, in the order of first use.
void write_contents(const LogReader &log, Writer &out) {
    std::set<Bytes> operators;
    std::set<std::pair<Type, Bytes>> labels;
    std::set<uint64_t> queries;
    Chunk chunk;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read_summary(entry, chunk);
        for (View name : chunk.operators())
            if (operators.emplace(name).second) out.byte('o').bytes(name);
        for (auto [type, label] : chunk.labels())
            if (labels.emplace(type, label).second) out.byte('l').byte(type).bytes(label);
        for (auto [id, text] : chunk.queries())
            if (queries.insert(id).second) out.byte('q').number(id).bytes(text);
    }
}

struct Tally {
    uint64_t calls = 0, nanoseconds = 0, raw_bytes = 0;
};

uint64_t raw_size(const Chunk &chunk, uint32_t value) {
    if (value == kNone) return 0;
    Ciphertext found = chunk.ciphertext(value);
    return found.stream.bytes.size() + sizeof found.counter + found.sealed.size();
}

// Reads, and so verifies, every call.
void write_tallies(const LogReader &log, Writer &out) {
    // What a call would take besides its ciphertexts, in fixed fields: operator, outcome, time and duration.
    constexpr uint64_t kRawFields = 4 + 4 + 8 + 4;
    std::map<std::tuple<Bytes, uint8_t, uint8_t>, Tally> tallies;
    Chunk chunk;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        std::vector<Tally *> usual(chunk.operators().size());
        for (Call call; chunk.next(call);) {
            Tally *unusual = nullptr;
            Tally *&tally = call.outcome.status || call.outcome.fault ? unusual : usual[call.op];
            if (!tally)
                tally =
                    &tallies[{Bytes(chunk.operators()[call.op]), call.outcome.status, call.outcome.fault}];
            tally->calls++;
            tally->nanoseconds += call.duration;
            tally->raw_bytes += kRawFields + raw_size(chunk, call.result);
            for (uint32_t value : call.arguments()) tally->raw_bytes += raw_size(chunk, value);
        }
    }
    for (const auto &[kind, tally] : tallies) {
        Outcome{std::get<1>(kind), std::get<2>(kind)}.write(out.bytes(std::get<0>(kind)));
        out.number(tally.calls).number(tally.nanoseconds).number(tally.raw_bytes);
    }
}

// One chunk's values, each before its first use, and calls.
void write_calls(const LogReader &log, Reader &request, Writer &out) {
    Chunk chunk;
    uint64_t offset = request.number();
    log.read(offset, request.fixed<Digest>(), chunk);
    uint32_t written = 0;
    Bytes bytes;
    auto write_value = [&](uint32_t value) {
        out.number(value);
        if (value < written) return;
        written++;
        bytes.clear();
        chunk.ciphertext(value).write(bytes);
        out.bytes(bytes);
    };
    for (Call call; chunk.next(call);) {
        out.number(call.position).bytes(chunk.operators()[call.op]).number(call.arity);
        for (uint32_t value : call.arguments()) write_value(value);
        out.byte(call.result != kNone);
        if (call.result != kNone) write_value(call.result);
        call.outcome.write(out);
        out.number(call.query == kNone ? 0 : chunk.queries()[call.query].id);
        out.number(call.time).number(call.duration);
    }
}

void write_pruned(const LogReader &log, Reader &request) {
    Key key(request.bytes());
    File into(std::string(request.bytes()), O_RDWR);
    Erasure erasure{Bytes(request.bytes()), microseconds_now(), {}};
    while (!request.done()) erasure.chunks.push_back(request.number());
    prune(log, erasure, key, std::move(into));
}

void serve(const Channel &channel) {
    while (std::optional<Message> message = channel.receive()) {
        Reader request(message->body);
        LogReader log{std::string(request.bytes())};
        Bytes reply;
        Writer out(reply);
        switch (message->kind) {
        case 'i': write_index(log, out); break;
        case 'n': write_contents(log, out); break;
        case 't': write_tallies(log, out); break;
        case 'c': write_calls(log, request, out); break;
        case 'p': write_pruned(log, request); break;
        default: request.fail("is of an unknown kind");
        }
        channel.send(message->kind, reply);
    }
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
