// The benchmarks' floor, the least that any anonymizer must do: verify, decompress and decrypt a log, and run
// each call once. 'F' the key, the pack and the log  ->  'F' how many calls ended as they were recorded.
#include "common/channel.hpp"
#include "log/plaintexts.hpp"
#include "log/reader.hpp"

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
        std::optional<Message> request = channel.receive();
        if (!request) return;
        Reader reader(request->body);
        Key key(reader.bytes());
        Pack pack{std::string(reader.bytes())};
        LogReader log{std::string(reader.bytes())};
        log.require_key(key);
        if (log.header().pack != pack.digest()) throw CheckFailed("the log was recorded with another pack");
        Bytes reply;
        Writer(reply).number(run_all(key, pack, log));
        channel.send('F', reply);
    });
}
