// The census: the stage of `anonymize --unlinked` that holds the key. Its requests are in census.proto, and
// opreplay/unlinked/census.py makes them.
#include "census/census.hpp"
#include "tracer/python_host.hpp"

using namespace opr;
using messages::CensusReply;
using messages::CensusRequest;

namespace {

messages::CensusFigures count(const Channel &channel, const messages::CensusOrder &order,
                              SortedStandIns &published) {
    const messages::TracerSetup &tracing = order.tracing();
    PythonHost host(channel);
    const Key key(tracing.key());
    const Verifier verifier(tracing.pack(), tracing.reference());
    const Selection selection(tracing.selection());
    Columns columns(host, key);
    SelectedCalls calls(key, verifier.pack(), selection, columns);
    const CensusHash hash(key);
    VerdictStore verdicts(verifier, host, tracing.solvers(), tracing.cache(), tracing.context());
    return Census(order, verifier, selection, calls, hash, verdicts, published).take([&](uint64_t read) {
        CensusReply progress;
        progress.set_calls_read(read);
        channel.send_message(progress);
    });
}

void serve(const Channel &channel) {
    guard_calls();
    SortedStandIns published;
    while (auto request = channel.receive_message<CensusRequest>()) {
        CensusReply reply;
        switch (request->kind_case()) {
        case CensusRequest::kCount:
            *reply.mutable_figures() = count(channel, request->count(), published);
            break;
        case CensusRequest::kAdd:
            published.add(anonymized::Entry::parse(request->add(), anonymized::Holds::Paths));
            reply.set_added(true);
            break;
        case CensusRequest::kNextChunk: reply.set_chunk(published.next_chunk()); break;
        default: throw BadInput("the census got an empty request");
        }
        channel.send_message(reply);
    }
}

} // namespace

int main() { return run_program(serve); }
