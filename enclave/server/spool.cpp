#include "server/spool.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace opr {
namespace {

namespace fs = std::filesystem;
constexpr View kJournalPrefix = "journal-";
// Each attempt to seal a chunk can lose only to a rotation, and those are rare.
constexpr int kMostSealAttempts = 8;

} // namespace

File Spool::open_file(const std::string &path, int flags) {
    try {
        return {path, flags};
    } catch (const BadInput &error) {
        throw FileError(error.what());
    }
}

void Spool::seal(Journal &journal) {
    try {
        // The supervisor holds the old log's lock until the next one exists.
        for (int attempt = 0; attempt < kMostSealAttempts; attempt++) {
            if (!log_) log_ = std::make_unique<LogWriter>(open_file(folder_ / "current", O_RDWR), key_);
            if (LogWriter::Lock lock(*log_); !log_->index().finished) return journal.seal(*log_);
            log_.reset();
        }
    } catch (const Error &error) {
        throw FileError(error.what());
    }
    throw FileError("the enclave has no open log");
}

std::set<int> Spool::descriptors() const {
    return {lock_.descriptor(), log_ ? log_->reader().file().descriptor() : lock_.descriptor()};
}

// Forked workers share this kind of lock, so it lasts as long as any of them.
void Spool::lock() {
    lock_ = open_file(folder_, O_RDONLY | O_DIRECTORY);
    if (flock(lock_.descriptor(), LOCK_EX) != 0)
        throw FileError(std::string("cannot lock the spool: ") + std::strerror(errno));
}

std::string Spool::new_journal_name(View pack) const {
    return folder_ / Bytes(kJournalPrefix).append(pack).append("-" + to_hex(random_bytes(8)));
}

std::vector<std::string> Spool::journals() const {
    std::vector<std::string> found;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder_))
        if (entry.path().filename().string().starts_with(kJournalPrefix)) found.push_back(entry.path());
    return found;
}

void Spool::recover(const std::string &name, uint8_t fault) {
    if (!fs::exists(name)) return;
    std::string base = fs::path(name).filename();
    try {
        if (Journal journal(open_file(name, O_RDWR)); journal.holds_calls()) {
            begin(base.substr(kJournalPrefix.size(), kPackDigestSize));
            LogWriter::Lock lock(*log_);
            journal.recover(*log_, fault);
        }
        fs::remove(name);
    } catch (const BadInput &) {
        fs::rename(name, folder_ / ("damaged-" + base));
        throw;
    }
}

// Only a machine's crash damages the log. Its owner then gets it as it is, and `log verify` says where.
bool Spool::open() {
    if (!log_ && !fs::exists(folder_ / "current")) return false;
    try {
        if (!log_) log_ = std::make_unique<LogWriter>(open_file(folder_ / "current", O_RDWR), key_);
        if (LogWriter::Lock lock(*log_); !log_->index().finished) return true;
        follows_ = log_->index().latest;
    } catch (const FileError &) {
        throw;
    } catch (const Error &) {
        follows_ = {};
    }
    put_away();
    log_.reset();
    return false;
}

void Spool::begin(View pack) {
    if (!open())
        create(pack);
    else if (log_->reader().header().pack != pack)
        finish(pack);
}

void Spool::finish(View next_pack) {
    if (!open()) {
        if (!next_pack.empty()) create(next_pack);
        return;
    }
    std::unique_ptr<LogWriter> old = std::move(log_);
    LogWriter::Lock lock(*old);
    // Recovery asks only the current log whether it has a journal's chunk already.
    for (const std::string &journal : journals())
        if (Journal::is_spent(open_file(journal, O_RDONLY), *old)) fs::remove(journal);
    old->finish();
    follows_ = old->index().latest;
    put_away();
    if (!next_pack.empty()) create(next_pack);
}

void Spool::create(View pack) {
    File file = open_file(folder_ / "next", O_RDWR | O_CREAT | O_TRUNC);
    LogWriter::begin(file, key_.signer(), pack, follows_);
    file.sync();
    fs::rename(folder_ / "next", folder_ / "current");
    log_ = std::make_unique<LogWriter>(open_file(folder_ / "current", O_RDWR), key_);
    synced_ = kLogHeaderSize;
}

void Spool::put_away() {
    fs::rename(folder_ / "current", folder_ / ("finished-" + std::to_string(microseconds_now())));
}

bool Spool::sync(uint64_t largest, uint64_t oldest_seconds) {
    if (!open()) return false;
    const LogIndex &index = log_->index();
    if (index.end != synced_) {
        const File &file = log_->reader().file();
        file.sync();
        // The log's pages are dropped, so that they do not push the database's out of memory.
        posix_fadvise(file.descriptor(), 0, static_cast<off_t>(index.end), POSIX_FADV_DONTNEED);
    }
    synced_ = index.end;
    if (index.chunks.empty()) return false;
    return index.end >= largest || microseconds_now() >= index.chunks[0].from + oldest_seconds * 1'000'000;
}

} // namespace opr
