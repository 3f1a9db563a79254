// The enclave's private folder:
//
//     current                 the log that is being written
//     finished-TIME           a log for the keeper to publish
//     journal-PACK-RANDOM     a worker's calls that are not yet in a log
//
// Whatever a dead enclave leaves here, the next one carries on from, once all its processes have ended.
#pragma once

#include <filesystem>
#include <set>

#include "log/journal.hpp"

namespace opr {

class Spool {
public:
    Spool(std::filesystem::path folder, const Key &key) : folder_(std::move(folder)), key_(key) {}

    // Here a file that cannot be opened is the disk's fault, so these two throw only FileError.
    static File open_file(const std::string &path, int flags);
    // For a worker. Follows a rotation.
    void seal(Journal &journal);
    // Those that a forked worker must keep, in rising order.
    std::set<int> descriptors() const;

    // The rest is for the supervisor alone.
    void lock();
    std::string new_journal_name(View pack) const;
    std::vector<std::string> journals() const;
    // Moves a dead worker's calls into a log of its pack, and removes its journal.
    void recover(const std::string &journal, uint8_t fault);
    // Makes sure that there is a current log, of this pack.
    void begin(View pack);
    // Finishes the current log, if there is one; and, given a pack, begins the next.
    void finish(View next_pack = {});
    // Waits for the disk. Returns whether the log has calls and has reached this size or age.
    bool sync(uint64_t largest, uint64_t oldest_seconds);
    uint64_t calls() const { return log_ ? log_->index().calls : 0; }

private:
    bool open();
    void create(View pack);
    void put_away();

    std::filesystem::path folder_;
    Key key_;
    File lock_;
    std::unique_ptr<LogWriter> log_;
    Digest follows_;
    uint64_t synced_ = 0;
};

} // namespace opr
