#include "log/journal.hpp"

#include <openssl/evp.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cassert>

#include "crypto/openssl.hpp"

namespace opr {

// Positions count all the bytes that ever went through the queue. Its memory starts at the position `base`,
// which moves up whenever no call waits, so that the same few cache lines serve again and again.
struct Journal::Extent {
    uint64_t base, settled;
    uint64_t batch, from, until;
    uint32_t calls, tables, records, sealed;
};

struct Journal::State {
    uint32_t format, query_size;
    uint64_t query;
    std::atomic<uint64_t> turn; // Its lowest bit picks the valid extent; the other one is being written.
    Extent extents[2];
    // Where the answered calls end. If `begun` is past that, one more call starts there.
    std::atomic<uint64_t> answered, begun;
};

// The operator's name, the arguments and the result follow it.
struct Journal::Queued {
    uint64_t time, duration;
    uint32_t op_number, hash, call_size, result_size;
    Outcome outcome;

    char *bytes() { return reinterpret_cast<char *>(this + 1); }
    uint64_t size() const { return (sizeof *this + uint64_t{call_size} + result_size + 7) / 8 * 8; }
};

namespace {

constexpr uint32_t kJournalFormat = 1;
constexpr uint64_t kStep = 1 << 16, kCrowded = 1 << 17;
constexpr uint64_t kLargestCall = kStep + kValuesInCall * kLargestCiphertext;
constexpr uint64_t kDefinitionsInCall = 512 + kValuesInCall * (32 + kLongestLabel);
constexpr uint32_t kMostOperators = 1 << 20;
// Hashing as the chunk grows hides it behind the caller's work.
constexpr uint32_t kHashedAtOnce = 256;
constexpr auto kRelaxed = std::memory_order_relaxed, kRelease = std::memory_order_release;

constexpr uint64_t whole_steps(uint64_t size) { return (size + kStep - 1) / kStep * kStep; }

} // namespace

Journal::Journal(File file) : file_(std::move(file)), body_digest_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    uint64_t size = kStep;
    auto region = [&](uint64_t capacity) {
        return Region{std::exchange(size, size + whole_steps(capacity)), whole_steps(capacity)};
    };
    query_ = region(kLongestQuery), queue_ = region(kCrowded + kLargestCall),
    tables_ = region(kLargestTables);
    records_ = region(kLargestRecords), sealed_ = region(kChunkSealed + kLargestCall);
    // The file is sparse. Touching a part that has no disk space would kill the process, hence `reserve`.
    if (file_.size() < size) file_.resize(size);
    file_.reserve(0, kStep);
    require_openssl(body_digest_ && EVP_DigestInit_ex(body_digest_.get(), EVP_sha256(), nullptr));
    void *mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0);
    if (mapped == MAP_FAILED) throw FileError("cannot map " + file_.path() + ": " + std::strerror(errno));
    memory_ = static_cast<char *>(mapped);
    state_ = static_cast<State *>(mapped);
    encoder_.tables.start = memory_ + tables_.offset;
    encoder_.records.start = memory_ + records_.offset;
    encoder_.sealed.start = memory_ + sealed_.offset;
    if (state_->format != 0) return;
    start_chunk();
    state_->format = kJournalFormat;
}

Journal::~Journal() { munmap(memory_, sealed_.offset + sealed_.capacity); }

void Journal::grow(Region &region, uint64_t size) {
    assert(size <= region.capacity);
    uint64_t wanted = std::min(region.capacity, whole_steps(size + size / 2));
    file_.reserve(region.offset + region.reserved, wanted - region.reserved);
    region.reserved = wanted;
}

const Journal::Extent &Journal::extent() const { return state_->extents[state_->turn.load(kRelaxed) & 1]; }

Journal::Queued &Journal::queued_at(uint64_t position) const {
    return *reinterpret_cast<Queued *>(memory_ + queue_.offset + (position - extent().base));
}

uint64_t Journal::running() const { return state_->begun > state_->answered ? state_->begun.load() : 0; }
bool Journal::has_waiting() const { return extent().settled < state_->begun.load(kRelaxed); }
bool Journal::crowded() const { return state_->answered.load(kRelaxed) - extent().base >= kCrowded; }
bool Journal::holds_calls() const { return extent().calls > 0 || has_waiting(); }

void Journal::commit(uint64_t settled, uint64_t batch) {
    uint64_t turn = state_->turn.load(kRelaxed) + 1;
    state_->extents[turn & 1] = {settled >= state_->begun.load(kRelaxed) ? settled : extent().base,
                                 settled,
                                 batch,
                                 encoder_.from,
                                 encoder_.until,
                                 encoder_.calls,
                                 encoder_.tables.size,
                                 encoder_.records.size,
                                 encoder_.sealed.size};
    state_->turn.store(turn, kRelease);
}

void Journal::start_chunk() {
    encoder_.reset();
    hashed_ = 0;
    require_openssl(EVP_DigestInit_ex(body_digest_.get(), nullptr, nullptr));
    commit(extent().settled, Reader(random_bytes(8)).fixed<uint64_t>());
}

void Journal::set_query(const Query &query) {
    assert(!has_waiting() && query.text.size() <= kLongestQuery);
    reserve(query_, query.text.size());
    state_->query_size = Area{memory_ + query_.offset}.raw(query.text).size;
    state_->query = query.id;
}

void Journal::begin(std::span<const View> arguments, View op, uint32_t op_number, uint64_t time,
                    size_t largest_result) {
    assert(!crowded() && op.size() <= kLongestName);
    uint64_t position = state_->answered.load(kRelaxed), size = 512 + largest_result;
    for (View argument : arguments) size += argument.size();
    reserve(queue_, position - extent().base + size);
    last_ = &queued_at(position);
    Area call{last_->bytes()};
    call.bytes(op);
    for (View argument : arguments) call.bytes(argument);
    *last_ = {time, 0, op_number, 0, call.size, 0, {}};
    state_->begun.store(position + 1, kRelease);
}

void Journal::answer(const Outcome &outcome, uint32_t hash, View result) {
    last_->result_size = Area{last_->bytes() + last_->call_size}.raw(result).size;
    last_->outcome = outcome, last_->hash = hash;
    state_->answered.store(state_->answered.load(kRelaxed) + last_->size(), kRelease);
}

void Journal::set_duration(uint64_t nanoseconds) { last_->duration = nanoseconds; }

void Journal::settle() {
    assert(!full() && has_waiting());
    uint64_t position = extent().settled, room = queue_.capacity - (position - extent().base);
    Queued &queued = queued_at(position);
    if (position >= state_->answered.load(kRelaxed)) {
        queued.outcome = {.fault = fault_};
        queued.hash = queued.result_size = 0;
    }
    Reader reader({queued.bytes(), queued.call_size}, "journal");
    if (room < sizeof queued || room < queued.size() || queued.op_number > kMostOperators)
        reader.fail("is damaged");
    reserve(sealed_, encoder_.sealed.size + queued.size());
    reserve(records_, encoder_.records.size + kLargestRecord);
    reserve(tables_, encoder_.tables.size + kDefinitionsInCall + state_->query_size);

    // Stores leave the CPU in order, so one that missed the cache would hold up the next reply.
    for (const Area &area : {encoder_.sealed, encoder_.records})
        __builtin_prefetch(area.start + area.size + 256, 1);
    Entry entry{reader.bytes(),
                queued.op_number,
                {state_->query, {memory_ + query_.offset, state_->query_size}},
                {},
                queued.outcome,
                {},
                queued.hash,
                queued.time,
                queued.duration};
    size_t arity = 0;
    for (; arity < OPR_MAX_ARGUMENTS && !reader.done(); arity++) {
        arguments_[arity] = Ciphertext::parse(reader.bytes());
        encoder_.expect(arguments_[arity]);
    }
    entry.arguments = {arguments_, arity};
    if (queued.result_size) {
        entry.result = Ciphertext::parse({queued.bytes() + queued.call_size, queued.result_size});
        encoder_.expect(*entry.result);
    }
    // Meanwhile the encoder's table comes into the cache.
    if (uint32_t size = (encoder_.sealed.size - hashed_) / kHashedAtOnce * kHashedAtOnce) {
        require_openssl(EVP_DigestUpdate(body_digest_.get(), encoder_.sealed.start + hashed_, size));
        hashed_ += size;
    }
    encoder_.add(entry);
    commit(position + queued.size(), extent().batch);
}

void Journal::seal(LogWriter &log) {
    if (empty()) return;
    assert(!log.index().finished);
    View sealed = encoder_.sealed.view();
    Bytes rest, summary;
    compress(encoder_.records.view(), rest);
    Writer(rest).fixed(encoder_.sealed.size);
    compress(encoder_.tables.view(), summary);

    ChunkHead head;
    head.calls = encoder_.calls, head.from = encoder_.from, head.until = encoder_.until;
    head.batch = extent().batch;
    head.summary = Part::of(summary);
    head.body.size = sealed.size() + rest.size();
    // On a copy, since appending may fail and be tried again.
    decltype(body_digest_) digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    require_openssl(digest && EVP_MD_CTX_copy_ex(digest.get(), body_digest_.get()) &&
                    EVP_DigestUpdate(digest.get(), sealed.data() + hashed_, sealed.size() - hashed_) &&
                    EVP_DigestUpdate(digest.get(), rest.data(), rest.size()) &&
                    EVP_DigestFinal_ex(digest.get(), octets(head.body.digest.bytes.data()), nullptr));
    log.append(head, {sealed, rest, summary});
    start_chunk();
}

void Journal::recover(LogWriter &log, uint8_t fault) {
    Extent left = extent();
    if (state_->format != kJournalFormat || left.calls > kChunkCalls || left.tables > tables_.capacity ||
        left.records > records_.capacity || left.sealed > sealed_.capacity ||
        state_->query_size > kLongestQuery || left.settled - left.base > queue_.capacity)
        throw BadInput(file_.path() + " is damaged, or from another version of opreplay");
    encoder_.calls = left.calls, encoder_.from = left.from, encoder_.until = left.until;
    encoder_.tables.size = left.tables, encoder_.records.size = left.records,
    encoder_.sealed.size = left.sealed;
    if (log.holds(left.batch)) start_chunk();
    // The encoder's tables died with the process, so the waiting calls begin a chunk of their own.
    seal(log);
    fault_ = fault;
    while (has_waiting()) {
        if (full()) seal(log);
        settle();
    }
    seal(log);
    state_->answered = extent().settled;
}

} // namespace opr
