// Lists the ways in which the branches went, for the real calls of a log and for some stand-ins. It shares
// nothing with the census, whose coverage it measures. Its messages are in branches.proto.
#include <set>
#include <unordered_set>

#include "common/channel.hpp"
#include "log/plaintexts.hpp"
#include "log/reader.hpp"
#include "opreplay_runtime/messages/branches.pb.h"

using namespace opr;
using messages::BranchesReply;

namespace {

std::unordered_set<uint32_t> counted_sites;
uint32_t running_op = 0;
std::set<std::tuple<uint32_t, uint32_t, uint64_t>> ways;

void run(const Pack &pack, uint32_t op, std::span<const View> values) {
    running_op = op;
    pack.call(op, values);
}

void run_log(const Key &key, const Pack &pack, const LogReader &log) {
    Chunk chunk;
    Plaintexts plain(key);
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        plain.start(chunk);
        std::vector<std::optional<uint32_t>> operators;
        for (View name : chunk.operators()) operators.push_back(pack.find(name));
        View values[OPR_MAX_ARGUMENTS];
        for (Call call; chunk.next(call);) {
            if (!operators[call.op]) continue;
            for (size_t i = 0; i < call.arity; i++) values[i] = plain.of(call.values[i]);
            run(pack, *operators[call.op], {values, call.arity});
        }
    }
}

void move_ways(const Pack &pack, google::protobuf::RepeatedPtrField<BranchesReply::Way> &into) {
    for (auto [op, site, value] : ways) {
        BranchesReply::Way &way = *into.Add();
        way.set_op(pack.operators()[op].name);
        way.set_site(site);
        way.set_value(value);
    }
    ways.clear();
}

} // namespace

extern "C" void opr_debug_decision(uint32_t site, uint64_t value, uint64_t) {
    if (counted_sites.contains(site)) ways.insert({running_op, site, value});
}

int main() {
    return run_program([](const Channel &channel) {
        auto request = channel.receive_message<messages::BranchesRequest>();
        if (!request) return;
        Key key(request->key());
        Pack pack(request->pack(), Pack::Library::Debug);
        LogReader log(request->log());
        log.require_key(key);
        if (log.header().pack != pack.digest()) throw CheckFailed("the log was recorded with another pack");
        counted_sites.insert(request->sites().begin(), request->sites().end());

        BranchesReply reply;
        run_log(key, pack, log);
        move_ways(pack, *reply.mutable_of_log());
        for (const auto &call : request->stand_ins())
            run(pack, pack.find(call.op()).value(),
                std::vector<View>(call.values().begin(), call.values().end()));
        move_ways(pack, *reply.mutable_of_stand_ins());
        channel.send_message(reply);
    });
}
