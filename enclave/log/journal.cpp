#include "log/journal.hpp"

#include <openssl/evp.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cassert>

#include "crypto/openssl.hpp"

namespace opr {

struct Journal::Extent {
    uint64_t batch, settled, from, until;
    uint32_t calls, tables, records, sealed;
};

struct Journal::State {
    uint32_t format;
    std::atomic<uint64_t> turn; // Its lowest bit picks the valid extent; the other one is being written.
    Extent extents[2];
    // The call in the pending region is number `begun`. It counts if that is more than `settled`.
    std::atomic<uint64_t> begun, answered;
    uint64_t time, query;
    uint32_t query_size, pending_size, result_size, hash;
    Outcome outcome;
};

namespace {

constexpr uint32_t kJournalFormat = 1;
constexpr uint64_t kStep = 1 << 16;
constexpr uint64_t kLargestCall = kStep + kValuesInCall * kLargestCiphertext;
constexpr uint64_t kDefinitionsInCall = 512 + kValuesInCall * (32 + kLongestLabel);
// Hashing as the chunk grows hides it behind the caller's work.
constexpr uint32_t kHashedAtOnce = 128;

constexpr uint64_t whole_steps(uint64_t size) { return (size + kStep - 1) / kStep * kStep; }

void put(Area &area, const Ciphertext &value) {
    area.raw(value.stream.bytes).fixed(value.counter).raw(value.sealed);
}

size_t size_of(const Ciphertext &value) { return value.stream.bytes.size() + 4 + value.sealed.size(); }

} // namespace

Journal::Journal(File file) : file_(std::move(file)), body_digest_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    uint64_t size = kStep;
    auto region = [&](uint64_t capacity) {
        return Region{std::exchange(size, size + whole_steps(capacity)), whole_steps(capacity)};
    };
    query_ = region(kLongestQuery), pending_ = region(kLargestCall), tables_ = region(kLargestTables);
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
    start_chunk(0);
    state_->format = kJournalFormat;
}

Journal::~Journal() { munmap(memory_, sealed_.offset + sealed_.capacity); }

void Journal::grow(Region &region, uint64_t size) {
    assert(size <= region.capacity);
    uint64_t wanted = std::min(region.capacity, whole_steps(size + size / 2));
    file_.reserve(region.offset + region.reserved, wanted - region.reserved);
    region.reserved = wanted;
}

const Journal::Extent &Journal::extent() const { return state_->extents[state_->turn.load() & 1]; }
uint64_t Journal::begun() const { return state_->begun; }
bool Journal::running() const { return state_->begun != state_->answered; }

bool Journal::holds_calls() const { return extent().calls > 0 || begun() != extent().settled; }

void Journal::commit(uint64_t settled, uint64_t batch) {
    uint64_t turn = state_->turn.load(std::memory_order_relaxed) + 1;
    state_->extents[turn & 1] = {batch,
                                 settled,
                                 encoder_.from,
                                 encoder_.until,
                                 encoder_.calls,
                                 encoder_.tables.size,
                                 encoder_.records.size,
                                 encoder_.sealed.size};
    state_->turn.store(turn, std::memory_order_release);
}

void Journal::start_chunk(uint64_t settled) {
    encoder_.reset();
    hashed_ = 0;
    require_openssl(EVP_DigestInit_ex(body_digest_.get(), nullptr, nullptr));
    commit(settled, Reader(random_bytes(8)).fixed<uint64_t>());
}

void Journal::set_query(const Query &query) {
    assert(query.text.size() <= kLongestQuery);
    reserve(query_, query.text.size());
    state_->query_size = Area{memory_ + query_.offset}.raw(query.text).size;
    state_->query = query.id;
}

void Journal::begin(const Entry &entry, size_t largest_result) {
    assert(!full() && entry.op.size() <= kLongestName);
    if (entry.query.id != state_->query) set_query(entry.query);
    size_t size = 512 + largest_result;
    for (const Ciphertext &argument : entry.arguments) size += size_of(argument);
    reserve(pending_, size);
    reserve(sealed_, encoder_.sealed.size + size);
    reserve(records_, encoder_.records.size + kLargestRecord);
    reserve(tables_, encoder_.tables.size + kDefinitionsInCall + entry.query.text.size());

    Area pending{memory_ + pending_.offset};
    pending.bytes(entry.op);
    for (const Ciphertext &argument : entry.arguments) put(pending.number(size_of(argument)), argument);
    state_->pending_size = pending.size;
    state_->time = entry.time;
    state_->begun.store(state_->begun.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void Journal::answer(const Entry &entry) {
    Area result{memory_ + pending_.offset + state_->pending_size};
    if (entry.result) put(result, *entry.result);
    state_->result_size = result.size;
    state_->outcome = entry.outcome;
    state_->hash = entry.hash;
    state_->answered.store(state_->begun.load(std::memory_order_relaxed), std::memory_order_release);
}

void Journal::settle(const Entry &entry) {
    encoder_.add(entry);
    commit(state_->begun.load(std::memory_order_relaxed), extent().batch);
    if (uint32_t size = (encoder_.sealed.size - hashed_) / kHashedAtOnce * kHashedAtOnce) {
        require_openssl(EVP_DigestUpdate(body_digest_.get(), encoder_.sealed.start + hashed_, size));
        hashed_ += size;
    }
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
    start_chunk(extent().settled);
}

void Journal::recover(LogWriter &log, uint8_t fault) {
    Extent left = extent();
    if (state_->format != kJournalFormat || left.calls > kChunkCalls || left.tables > tables_.capacity ||
        left.records > records_.capacity || left.sealed > sealed_.capacity ||
        state_->query_size > kLongestQuery ||
        uint64_t{state_->pending_size} + state_->result_size > kLargestCall)
        throw BadInput(file_.path() + " is damaged, or from another version of opreplay");
    encoder_.calls = left.calls, encoder_.from = left.from, encoder_.until = left.until;
    encoder_.tables.size = left.tables, encoder_.records.size = left.records,
    encoder_.sealed.size = left.sealed;
    if (log.holds(left.batch)) start_chunk(left.settled);
    seal(log);
    if (state_->begun == extent().settled) return;
    settle_pending(fault);
    seal(log);
}

void Journal::settle_pending(uint8_t fault) {
    const char *pending = memory_ + pending_.offset;
    Reader reader({pending, state_->pending_size}, "journal");
    Entry entry;
    entry.op = reader.bytes();
    std::vector<Ciphertext> arguments;
    while (!reader.done() && arguments.size() < OPR_MAX_ARGUMENTS)
        arguments.push_back(Ciphertext::parse(reader.bytes()));
    entry.arguments = arguments;
    entry.query = {state_->query, {memory_ + query_.offset, state_->query_size}};
    entry.time = state_->time;
    entry.outcome.fault = fault;
    if (!running()) {
        entry.outcome = state_->outcome, entry.hash = state_->hash;
        if (state_->result_size)
            entry.result = Ciphertext::parse({pending + state_->pending_size, state_->result_size});
    }
    settle(entry);
    state_->answered = begun();
}

} // namespace opr
