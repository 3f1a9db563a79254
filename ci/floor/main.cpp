// The benchmarks' floor, the least that any anonymizer must do: verify, decompress and decrypt a log, and run
// each call once. Its messages are in floor.proto.
#include "common/channel.hpp"
#include "log/plaintexts.hpp"
#include "log/reader.hpp"
#include "opreplay_runtime/messages/floor.pb.h"

using namespace opr;

namespace {

uint64_t run_all(const Key &key, const Pack &pack, const LogReader &log) {
    Chunk chunk;
    Plaintexts plain(key);
    uint64_t as_recorded = 0;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        plain.start(chunk);
        std::vector<std::optional<uint32_t>> operators;
        for (View name : chunk.operators()) operators.push_back(pack.find(name));
        View values[OPR_MAX_ARGUMENTS];
        for (Call call; chunk.next(call);) {
            if (!operators[call.op]) continue;
            for (size_t i = 0; i < call.arity; i++) values[i] = plain.of(call.values[i]);
            as_recorded += pack.call(*operators[call.op], {values, call.arity}).outcome == call.outcome;
        }
    }
    return as_recorded;
}

} // namespace

int main() {
    return run_program([](const Channel &channel) {
        auto request = channel.receive_message<messages::FloorRequest>();
        if (!request) return;
        Key key(request->key());
        Pack pack(request->pack());
        LogReader log(request->log());
        log.require_key(key);
        if (log.header().pack != pack.digest()) throw CheckFailed("the log was recorded with another pack");
        messages::FloorReply reply;
        reply.set_as_recorded(run_all(key, pack, log));
        channel.send_message(reply);
    });
}
