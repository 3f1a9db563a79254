#include "log/journal.hpp"

#include <openssl/evp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cassert>

#include "crypto/openssl.hpp"

namespace opr {

struct Journal::State {
    uint32_t format;
    uint64_t batch; // Random for each chunk.
    Draft draft;
};

namespace {

constexpr uint32_t kJournalFormat = 2;
// Regions are aligned to this many bytes, and get disk space in multiples of it.
constexpr uint64_t kStep = 1 << 16;
// The most that one call adds to the tables besides its query: an operator, and a stream for each value.
constexpr uint64_t kDefinitionsInCall = 512 + kValuesInCall * (32 + kLongestLabel);
// Hashing is done between requests, in pieces so small that the next request hardly waits.
constexpr uint32_t kHashedAtOnce = 192;

constexpr uint64_t whole_steps(uint64_t size) { return (size + kStep - 1) / kStep * kStep; }

} // namespace

Journal::Journal(File file)
    : file_(std::move(file)), tables_{kStep, whole_steps(kLargestTables)},
      records_{tables_.end(), whole_steps(kLargestRecords)},
      sealed_{records_.end(), whole_steps(kChunkSealed + kValuesInCall * kLargestCiphertext)},
      body_digest_(EVP_MD_CTX_new(), EVP_MD_CTX_free), memory_(map()),
      state_(*reinterpret_cast<State *>(memory_)),
      encoder_(state_.draft,
               {memory_ + tables_.offset, memory_ + records_.offset, memory_ + sealed_.offset}) {
    require_openssl(body_digest_ && EVP_DigestInit_ex(body_digest_.get(), EVP_sha256(), nullptr));
    if (state_.format != 0) return;
    state_.format = kJournalFormat;
    start_chunk();
}

Journal::~Journal() { munmap(memory_, sealed_.end()); }

// The file is sparse. Touching a part that has no disk space would kill the process, hence `reserve`.
char *Journal::map() const {
    Bytes start;
    file_.read_at(0, sizeof kJournalFormat, start);
    if (uint32_t format = start.empty() ? 0 : Reader(start, "journal").fixed<uint32_t>();
        format && format != kJournalFormat)
        throw BadInput(file_.path() + " is damaged, or from another version of opreplay");
    if (file_.size() < sealed_.end()) file_.resize(sealed_.end());
    file_.reserve(0, kStep);
    void *mapped = mmap(nullptr, sealed_.end(), PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0);
    if (mapped == MAP_FAILED) throw FileError("cannot map " + file_.path() + ": " + std::strerror(errno));
    // Without this advice, each first touch would read ahead and fill megabytes of memory with zeros.
    madvise(mapped, sealed_.end(), MADV_RANDOM);
    return static_cast<char *>(mapped);
}

void Journal::grow(Region &region, uint64_t size) {
    assert(size <= region.capacity);
    uint64_t wanted = std::min(region.capacity, whole_steps(size + size / 2));
    file_.reserve(region.offset + region.reserved, wanted - region.reserved);
    region.reserved = wanted;
}

uint64_t Journal::since() const { return state_.draft.from; }

uint64_t Journal::running() const {
    Draft::Published progress = encoder_.progress();
    return progress.stage == Draft::kRunning ? (state_.batch + progress.calls) | uint64_t{1} << 63 : 0;
}

// The calls go before the batch changes, or recovery would take them for new ones.
void Journal::start_chunk() {
    encoder_.reset();
    hashed_ = 0;
    require_openssl(EVP_DigestInit_ex(body_digest_.get(), EVP_sha256(), nullptr));
    state_.batch = Reader(random_bytes(8)).fixed<uint64_t>();
}

void Journal::set_query(const Query &query) {
    assert(query.text.size() <= kLongestQuery);
    encoder_.set_query(query);
}

void Journal::begin(const PendingCall &call, size_t largest_result) {
    assert(call.op.size() <= kLongestName);
    uint64_t size = largest_result;
    for (const KnownCiphertext &argument : call.arguments) size += argument.bytes.size();
    reserve(sealed_, encoder_.sealed().size() + size);
    reserve(records_, encoder_.records().size() + kLargestRecord);
    reserve(tables_, encoder_.tables().size() + kDefinitionsInCall + encoder_.query_size());
    encoder_.begin(call);
}

bool Journal::hash_some() {
    View rest = encoder_.sealed().substr(hashed_);
    if (rest.size() < kHashedAtOnce) return false;
    require_openssl(EVP_DigestUpdate(body_digest_.get(), rest.data(), kHashedAtOnce));
    hashed_ += kHashedAtOnce;
    return true;
}

void Journal::seal(LogWriter &log) {
    if (!holds_calls()) return;
    assert(!log.index().finished && encoder_.progress().stage == Draft::kFinished);
    View sealed = encoder_.sealed();
    Bytes &rest = compressed_, summary;
    rest.clear();
    compress(encoder_.records(), rest);
    Writer(rest).fixed(static_cast<uint32_t>(sealed.size()));
    compress(encoder_.tables(), summary);

    ChunkHead head;
    head.calls = encoder_.progress().calls;
    head.from = state_.draft.from;
    head.until = state_.draft.until;
    head.batch = state_.batch;
    head.summary = Part::of(summary);
    head.body.size = sealed.size() + rest.size();
    // The digest is finished on a copy, since appending may fail and be tried again.
    decltype(body_digest_) digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    require_openssl(digest && EVP_MD_CTX_copy_ex(digest.get(), body_digest_.get()) &&
                    EVP_DigestUpdate(digest.get(), sealed.data() + hashed_, sealed.size() - hashed_) &&
                    EVP_DigestUpdate(digest.get(), rest.data(), rest.size()) &&
                    EVP_DigestFinal_ex(digest.get(), octets(head.body.digest.bytes.data()), nullptr));
    log.append(head, {sealed, rest, summary});
    start_chunk();
}

bool Journal::is_spent(const File &file, const LogWriter &log) {
    Bytes bytes;
    file.read_at(offsetof(State, batch), sizeof State::batch, bytes);
    return bytes.size() == sizeof State::batch && log.holds(Reader(bytes).fixed<uint64_t>());
}

void Journal::recover(LogWriter &log, uint8_t fault) {
    const Draft &left = state_.draft;
    Draft::Published progress = encoder_.progress();
    uint64_t records = progress.records + (progress.stage == Draft::kFinished ? 0 : uint64_t{kLargestRecord});
    if (progress.calls > kChunkCalls || progress.stage > Draft::kAnswered || left.tables > tables_.capacity ||
        records > records_.capacity || left.sealed > sealed_.capacity ||
        std::max(left.arguments_end, left.result_end) > sizeof left.references)
        throw BadInput(file_.path() + " is damaged");
    if (progress.stage == Draft::kRunning) encoder_.answer({.fault = fault}, 0, nullptr);
    if (progress.stage != Draft::kFinished) encoder_.finish(0);
    if (log.holds(state_.batch) || !holds_calls()) return start_chunk();
    seal(log);
}

} // namespace opr
