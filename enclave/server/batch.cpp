#include "server/batch.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "opreplay_runtime/messages/enclave.pb.h"
#include "server/child.hpp"
#include "server/evaluator.hpp"

namespace opr {
namespace {

// How often a child is looked at, to see whether its call is stuck.
constexpr int kWatchEveryMilliseconds = 250;
// A child that dies before its first call may have been unlucky, but not this often in a row.
constexpr unsigned kMostFruitlessChildren = 3;

struct ParsedBatch {
    struct ParsedCall {
        uint32_t op;
        size_t first_argument;
    };
    std::vector<ParsedCall> calls;
    std::vector<View> arguments;

    ParsedBatch(View message, const Evaluator &evaluator) {
        for (Reader reader(message); !reader.done();) {
            calls.push_back({reader.fixed<uint32_t>(), arguments.size()});
            for (size_t left = evaluator.arity(calls.back().op); left > 0; left--)
                arguments.push_back(reader.raw(reader.fixed<uint32_t>()));
        }
    }
};

// Runs calls until one ends the process, or none is left. Returns how many there were.
size_t run_some(const ParsedBatch &batch, size_t first, Evaluator &evaluator, Journal &journal,
                LogWriter &log, unsigned patience) {
    static const ChildSignal ended;
    uint64_t before = log.index().calls;
    File refusal(memfd_create("refusal", MFD_CLOEXEC), "a message");
    Child child(patience, [&] {
        Recorder recorder(journal, [&] {
            LogWriter::Lock lock(log);
            journal.seal(log);
        });
        evaluator.record_with(&recorder);
        for (auto [op, first_argument] : std::span(batch.calls).subspan(first)) {
            recorder.make_room();
            try {
                evaluator.call(op, std::span(batch.arguments).subspan(first_argument, evaluator.arity(op)));
            } catch (const BadInput &error) {
                return refusal.write_at(0, error.what());
            }
            recorder.finish();
        }
    });
    while (!child.has_ended()) {
        ended.wait(kWatchEveryMilliseconds);
        child.watch(journal.running());
    }
    LogWriter::Lock lock(log);
    journal.recover(log, child.fault());
    Bytes cause;
    refusal.read_at(0, refusal.size(), cause);
    if (!cause.empty()) throw BadInput("call " + std::to_string(log.index().calls) + ": " + cause);
    return log.index().calls - before;
}

} // namespace

void record_batches(const Channel &channel, const Pack &pack, const Key &key, unsigned patience,
                    const std::string &path) {
    File file(path, O_RDWR);
    LogWriter::begin(file, key.signer(), pack.digest());
    LogWriter log(std::move(file), key);
    // In memory: if this process dies, the log is not published anyway.
    Journal journal(File(memfd_create("journal", MFD_CLOEXEC), "the journal"));
    Evaluator evaluator(pack, key);

    while (auto step = channel.receive_message<messages::RecordingStep>()) {
        if (step->finish()) {
            LogWriter::Lock lock(log);
            log.finish();
            return channel.send_message(messages::RecordingFinished());
        }
        ParsedBatch batch(step->calls(), evaluator);
        unsigned failures = 0;
        for (size_t done = 0; done < batch.calls.size();) {
            size_t ran = run_some(batch, done, evaluator, journal, log, patience);
            done += ran;
            failures = ran ? 0 : failures + 1;
            if (failures == kMostFruitlessChildren)
                throw CheckFailed("the enclave cannot take call " + std::to_string(log.index().calls));
        }
    }
}

} // namespace opr
