// opreplay-pack-oracle PACK: runs each Batch that it receives in that pack, and sends an OracleReply.
// If an operator ends this process, opreplay/oracle/judge.py starts another and looks for the call at fault.
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <thread>
#include <vector>

#include "common/channel.hpp"
#include "common/pack.hpp"
#include "opreplay_runtime/messages/oracle_programs.pb.h"

using namespace opr;

namespace {

constexpr unsigned kSecondsForACall = 5;

// The running call's number since the program started, from 1; it is 0 between batches.
std::atomic<uint64_t> running_call;
std::atomic<uint64_t> first_call_of_batch;
// Set by whichever thread is sending a reply, since a call may return just as its time runs out.
std::atomic_flag is_reply_taken;

// Ends the process if its parent is gone, or if a call waits inside the C library, where no step is counted.
void watch(const Channel &channel, pid_t parent) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    uint64_t last_seen = 0;
    unsigned seconds_in_call = 0;
    while (seconds_in_call < kSecondsForACall) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        if (getppid() != parent) _exit(0);
        uint64_t seen = running_call.load(std::memory_order_relaxed);
        seconds_in_call = seen != 0 && seen == last_seen ? seconds_in_call + 1 : 0;
        last_seen = seen;
    }
    messages::OracleReply reply;
    messages::OracleStop &stop = *reply.mutable_stop();
    stop.set_call(static_cast<uint32_t>(last_seen - first_call_of_batch));
    stop.set_waited_seconds(kSecondsForACall);
    stop.set_how("hung");
    stop.set_has_ended(true);
    if (is_reply_taken.test_and_set()) _exit(0);
    channel.send_message(reply);
    _exit(0);
}

// Gives the values of one argument, a call at a time.
class Column {
public:
    Column(Type type, const messages::Values &values)
        : type_(type), size_(encoded_size(type)), encoded_(values.encoded(), "batch"),
          sizes_(values.sizes(), "batch") {}

    View next() {
        View value = encoded_.raw(size_ != 0 ? size_ : sizes_.fixed<uint32_t>());
        if (!is_valid(type_, value)) encoded_.fail("holds a value that is not of its type");
        return value;
    }

private:
    Type type_;
    size_t size_;
    Reader encoded_, sizes_;
};

void judge(const Pack &pack, const messages::Batch &batch, messages::OracleReply &reply) {
    static uint64_t calls_begun = 0;
    first_call_of_batch = calls_begun + 1;
    std::optional<uint32_t> op = pack.find(batch.op());
    if (!op || pack.operators()[*op].arity != batch.arguments_size())
        throw BadInput("a batch does not fit the oracle's pack");
    const opr_signature &signature = pack.operators()[*op];
    std::vector<Column> columns;
    columns.reserve(signature.arity);
    for (int at = 0; at < signature.arity; at++)
        columns.emplace_back(static_cast<Type>(signature.arguments[at]), batch.arguments(at));

    messages::Opinions &opinions = *reply.mutable_opinions();
    std::array<uint32_t, UINT8_MAX + 1> calls_by_fault{};
    size_t result_size = encoded_size(static_cast<Type>(signature.result));
    opinions.mutable_results()->mutable_encoded()->reserve(result_size * batch.calls());
    Writer results(*opinions.mutable_results()->mutable_encoded());
    Writer sizes(*opinions.mutable_results()->mutable_sizes());
    Writer statuses(*opinions.mutable_statuses());
    std::vector<View> arguments(columns.size());
    for (uint32_t call = 0; call < batch.calls(); call++) {
        for (size_t at = 0; at < columns.size(); at++) arguments[at] = columns[at].next();
        running_call.store(++calls_begun, std::memory_order_relaxed);
        Trace trace = pack.call(*op, arguments);
        if (!trace.outcome.returned()) calls_by_fault[trace.outcome.fault]++;
        statuses.byte(trace.outcome.returned() ? trace.outcome.status : uint8_t{messages::ORACLE_FAILED});
        if (!trace.outcome.has_result()) continue;
        results.raw(trace.result);
        if (result_size == 0) sizes.fixed(static_cast<uint32_t>(trace.result.size()));
    }
    running_call.store(0, std::memory_order_relaxed);
    for (size_t fault = 0; fault < calls_by_fault.size(); fault++) {
        if (calls_by_fault[fault] == 0) continue;
        std::string name = fault_name(static_cast<uint8_t>(fault));
        (*reply.mutable_troubles())["ended in the fault " + name] = calls_by_fault[fault];
    }
}

} // namespace

int main(int count, char **words) {
    return run_program([&](const Channel &channel) {
        if (count != 2) throw BadInput("opreplay-pack-oracle takes a pack's folder");
        std::thread(watch, channel, getppid()).detach();
        guard_calls(UINT_MAX); // It catches crashes, and leaves hangs to the watching thread.
        Pack pack(words[1]);
        while (std::optional<messages::Batch> batch = channel.receive_message<messages::Batch>()) {
            messages::OracleReply reply;
            judge(pack, *batch, reply);
            while (is_reply_taken.test_and_set()) pause();
            channel.send_message(reply);
            is_reply_taken.clear();
        }
    });
}
