// The tracer: the only stage of anonymizing that holds a plaintext. Its requests are in tracer.proto, and
// opreplay/anonymize/tracer.py makes them.
#include <cstdlib>

#include "tracer/anonymizer.hpp"
#include "tracer/preview.hpp"
#include "tracer/python_host.hpp"

using namespace opr;
using messages::TracerReply;
using messages::TracerRequest;

namespace {

messages::ColumnSamples parse_samples(const Bytes &serialized) {
    messages::ColumnSamples samples;
    if (!samples.ParseFromString(serialized)) throw BadInput("another tracer's samples are damaged");
    return samples;
}

void serve(const Channel &channel, const messages::TracerSetup &setup) {
    PythonHost host(channel);
    const Key key(setup.key());
    const Verifier verifier(setup.pack(), setup.reference());
    const Selection selection(setup.selection());
    Columns columns(host, key);
    SelectedCalls calls(key, verifier.pack(), selection, columns);
    VerdictStore verdicts(verifier, host, setup.solvers(), setup.cache(), setup.context());
    CallGroups groups(verifier, verdicts, selection);
    ValueSamples samples(key);
    ChunkAnonymizer anonymizer(verifier.pack(), setup.same_pack(), selection, calls, groups, samples);

    TracerReply ready;
    ready.set_ready(true);
    channel.send_message(ready);
    while (auto request = channel.receive_message<TracerRequest>()) {
        TracerReply reply;
        switch (request->kind_case()) {
        case TracerRequest::kAnonymize:
            *reply.mutable_anonymize() = anonymizer.anonymize(request->anonymize());
            reply.mutable_anonymize()->set_cache_trouble(verdicts.cache().trouble());
            reply.mutable_anonymize()->set_cache_damaged(verdicts.cache().damaged());
            break;
        case TracerRequest::kSample:
            anonymizer.sample(request->sample());
            reply.set_ready(true);
            break;
        case TracerRequest::kShareSamples:
            reply.set_share_samples(samples.share().SerializeAsString());
            break;
        case TracerRequest::kAddSamples:
            samples.add(parse_samples(request->add_samples()));
            reply.set_ready(true);
            break;
        case TracerRequest::kCountAlone: *reply.mutable_count_alone() = samples.count_alone(); break;
        case TracerRequest::kReveal:
            *reply.mutable_reveal() = reveal(request->reveal(), selection, calls);
            break;
        case TracerRequest::kPreview:
            *reply.mutable_preview() = preview(request->preview(), verifier.pack(), columns, groups);
            break;
        default: throw BadInput("the tracer got a request out of turn");
        }
        channel.send_message(reply);
    }
    // Python waits for this process to end, and freeing every group and verdict would only prolong that.
    verdicts.close_cache();
    std::_Exit(EXIT_SUCCESS);
}

} // namespace

int main() {
    return run_program([](const Channel &channel) {
        guard_calls();
        auto first = channel.receive_message<TracerRequest>();
        if (!first) return;
        if (!first->has_setup()) throw BadInput("the tracer got a request before its setup");
        serve(channel, first->setup());
    });
}
