// The requests that opreplay-runner serves. opreplay_runtime/messages/runner.proto describes each.
#pragma once

#include "anonymized/log.hpp"
#include "common/channel.hpp"
#include "opreplay_runtime/messages/runner.pb.h"

namespace opr::runner {

namespace schema = messages::runner;

// In reading.cpp.
schema::Index read_index(const schema::LogFile &file);
schema::Chunk read_chunk(const schema::ReadChunk &request);
void fill_behaviour(schema::Behaviour &message, const anonymized::Behaviour &behaviour);

// In query.cpp. It sends lines and progress as it goes.
schema::Counts run_query(const Channel &channel, const schema::Query &query);

// In recording.cpp.
schema::TracedCall trace_call(const schema::TraceCall &request);
schema::RecordedFailures record_failures(const schema::RecordFailures &request);

} // namespace opr::runner
