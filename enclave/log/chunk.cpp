#include "log/chunk.hpp"

#include <map>

#include "log/records.hpp"

namespace opr {

void Chunk::load_summary(View summary) {
    position_ = end_ = 0;
    reader_ = Reader({});
    operators_.clear();
    arities_.clear();
    queries_.clear();
    labels_.clear();
    streams_.clear();
    decompress(summary, kLargestTables, tables_);
    std::map<std::pair<Type, View>, uint32_t> numbers;
    for (Reader reader(tables_, "summary of a chunk"); !reader.done();) {
        switch (reader.byte()) {
        case kOperatorDefinition:
            operators_.push_back(reader.bytes());
            arities_.push_back(static_cast<uint8_t>(reader.below(OPR_MAX_ARGUMENTS + 1)));
            break;
        case kQueryDefinition: queries_.push_back({reader.fixed<uint64_t>(), reader.bytes()}); break;
        case kStreamDefinition: {
            Stream stream = Stream::read(reader);
            auto [at, added] = numbers.try_emplace({stream.type, stream.label}, labels_.size());
            if (added) labels_.push_back({stream.type, stream.label});
            streams_.push_back({stream, at->second, 0});
            break;
        }
        default: reader.fail("holds an unknown definition");
        }
    }
}

void Chunk::load_calls(uint64_t first, uint32_t calls, uint64_t from) {
    Reader body(body_, "chunk");
    if (calls > kChunkCalls) body.fail("has more calls than the format allows");
    if (body_.size() < sizeof(uint32_t)) body.fail("ends too early");
    size_t trailer = body_.size() - sizeof(uint32_t);
    auto sealed_size = Reader(View(body_).substr(trailer)).fixed<uint32_t>();
    if (sealed_size > trailer) body.fail("ends too early");
    sealed_ = body.raw(sealed_size);
    decompress(body.raw(trailer - sealed_size), kLargestRecords, records_);
    reader_ = Reader(records_, "chunk");
    values_.clear();
    position_ = first;
    end_ = first + calls;
    time_ = from;
    query_ = kNone;
    sealed_used_ = 0;
}

bool Chunk::next(Call &call) {
    if (position_ == end_) {
        if (!reader_.done()) reader_.fail("has more calls than its head says");
        return false;
    }
    call.position = position_++;
    call.op = static_cast<uint32_t>(reader_.below(operators_.size()));
    uint8_t form = reader_.byte();
    if (form & kNewQuery) query_ = static_cast<uint32_t>(reader_.below(queries_.size() + 1)) - 1;
    call.query = query_;
    call.outcome = (form & kFullOutcome) == kFullOutcome
                       ? Outcome::read(reader_)
                       : Outcome{.plain = static_cast<int8_t>((form & kFullOutcome) - 1)};
    call.arity = arities_[call.op];
    for (uint8_t i = 0; i < call.arity; i++) call.values[i] = read_value();
    call.result = form & kHasResult ? read_value() : kNone;
    call.hash = form & kHasHash ? reader_.fixed<uint32_t>() : 0;
    call.time = time_ += reader_.number();
    call.duration = reader_.number() * kDurationStep;
    return true;
}

uint32_t Chunk::read_value() {
    auto known = static_cast<uint32_t>(values_.size());
    uint64_t reference = reader_.number(), number = reference >> 2;
    if (reference & 1) {
        if (number >= known) reader_.fail("refers to a value that it does not hold");
        return static_cast<uint32_t>(reference & 2 ? known - 1 - number : number);
    }
    if (number >= streams_.size() || known >= kChunkValues + kValuesInCall)
        reader_.fail("holds a number that is out of range");
    ReadStream &state = streams_[number];
    state.counter += reference & 2 ? static_cast<uint32_t>(reader_.number()) : 1;
    Type type = state.stream.type;
    uint64_t size =
        kTagSize + (varies_in_length(type) ? reader_.below(kLargestText + 1) : encoded_size(type));
    if (size > sealed_.size() - sealed_used_) reader_.fail("ends too early");
    values_.push_back(
        {static_cast<uint32_t>(number), state.counter, sealed_used_, static_cast<uint32_t>(size)});
    sealed_used_ += size;
    return known;
}

} // namespace opr
