// opreplay-runner: reads, lists and replays anonymized logs for opreplay_replay. It never holds a key.
#include "runner/requests.hpp"

namespace opr::runner {
namespace {

schema::Reply reply_to(const Channel &channel, const schema::Request &request) {
    schema::Reply reply;
    switch (request.kind_case()) {
    case schema::Request::kReadIndex: *reply.mutable_index() = read_index(request.read_index()); break;
    case schema::Request::kReadChunk: *reply.mutable_chunk() = read_chunk(request.read_chunk()); break;
    case schema::Request::kQuery: *reply.mutable_counts() = run_query(channel, request.query()); break;
    case schema::Request::kTrace: *reply.mutable_traced() = trace_call(request.trace()); break;
    case schema::Request::kRecord: *reply.mutable_recorded() = record_failures(request.record()); break;
    case schema::Request::KIND_NOT_SET: throw BadInput("a request is of an unknown kind");
    }
    return reply;
}

void serve(const Channel &channel) {
    while (auto request = channel.receive_message<schema::Request>())
        channel.send_message(reply_to(channel, *request));
}

} // namespace
} // namespace opr::runner

int main() { return opr::run_program(opr::runner::serve); }
