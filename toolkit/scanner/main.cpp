// The scanner: the stage of `diagnose` that holds the key. Its requests are in scan.proto, and
// opreplay/diagnose/scanner.py makes them.
#include "scanner/chunk_scanner.hpp"
#include "scanner/failing_calls.hpp"
#include "tracer/python_host.hpp"

using namespace opr;
using messages::ScannerReply;
using messages::ScannerRequest;

namespace {

void serve(const Channel &channel, const messages::ScannerSetup &setup) {
    const messages::TracerSetup &tracing = setup.tracing();
    PythonHost host(channel);
    const Key key(tracing.key());
    const Verifier verifier(tracing.pack(), "");
    const Selection selection(tracing.selection());
    Columns columns(host, key);
    SelectedCalls calls(key, verifier.pack(), selection, columns);
    Endings endings(calls, verifier.pack(), tracing.same_pack());
    ChunkScanner scanner(setup, verifier.pack(), calls, endings);
    VerdictStore verdicts(verifier, host, tracing.solvers(), tracing.cache(), tracing.context());
    CallGroups groups(verifier, verdicts, selection);
    FailingCalls failing(verifier, calls, endings, groups);

    ScannerReply ready;
    ready.set_ready(true);
    channel.send_message(ready);
    while (auto request = channel.receive_message<ScannerRequest>()) {
        ScannerReply reply;
        switch (request->kind_case()) {
        case ScannerRequest::kScan:
            *reply.mutable_to_judge() = scanner.start(request->scan());
            if (reply.to_judge().batches().empty()) *reply.mutable_scanned() = scanner.finish({});
            break;
        case ScannerRequest::kJudgements:
            *reply.mutable_scanned() = scanner.finish(request->judgements());
            break;
        case ScannerRequest::kFirstShape:
            *reply.mutable_first_shape() = failing.first_shape(request->first_shape());
            break;
        case ScannerRequest::kPaths: *reply.mutable_paths() = failing.paths(request->paths()); break;
        case ScannerRequest::kEqual: reply.set_equal(failing.equal(request->equal())); break;
        case ScannerRequest::kReveal: *reply.mutable_reveal() = failing.reveal(request->reveal()); break;
        default: throw BadInput("the scanner got a request out of turn");
        }
        channel.send_message(reply);
    }
}

} // namespace

int main() {
    return run_program([](const Channel &channel) {
        guard_calls();
        auto first = channel.receive_message<ScannerRequest>();
        if (!first) return;
        if (!first->has_setup()) throw BadInput("the scanner got a request before its setup");
        serve(channel, first->setup());
    });
}
