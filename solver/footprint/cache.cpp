// A row's id is the start of its key. Its content is a seal and the verdict; the seal is a digest of the
// whole key and the verdict, so that neither a shared id nor a damaged row gives a wrong answer.
#include "footprint/cache.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <ctime>

namespace opr {
namespace {

constexpr size_t kSealSize = 16;
constexpr int kMillisecondsToWaitForLock = 60'000;

int64_t row_id(const Digest &key) { return Reader(key.view()).fixed<int64_t>(); }
Bytes seal(const Digest &key, View verdict) {
    return Bytes(sha256({key.view(), verdict}).view().substr(0, kSealSize));
}

} // namespace

Cache::Cache(const std::string &path) : database_(nullptr, sqlite3_close_v2) {
    if (path.empty()) return;
    sqlite3 *opened = nullptr;
    int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    usable_ = true;
    if (!works(result)) return;
    sqlite3_busy_timeout(opened, kMillisecondsToWaitForLock);
    execute("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 16384");
}

bool Cache::works(int result) {
    if (usable_ && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        trouble_ = sqlite3_errstr(result);
        damaged_ = result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
        usable_ = false;
        sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
    return usable_;
}

bool Cache::execute(const char *sql) {
    return usable_ && works(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr));
}

Cache::Statement Cache::prepare(const char *sql) {
    sqlite3_stmt *statement = nullptr;
    if (usable_) works(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
}

std::vector<std::optional<Bytes>> Cache::find(const std::vector<Digest> &keys) {
    std::vector<std::optional<Bytes>> found(keys.size());
    if (keys.empty() || !execute("BEGIN")) return found;
    Statement select = prepare("SELECT content FROM verdicts WHERE id = ?");
    for (size_t i = 0; i < keys.size() && usable_; i++) {
        sqlite3_bind_int64(select.get(), 1, row_id(keys[i]));
        int result = sqlite3_step(select.get());
        if (works(result) && result == SQLITE_ROW) {
            const auto *data = static_cast<const char *>(sqlite3_column_blob(select.get(), 0));
            View content(data, static_cast<size_t>(sqlite3_column_bytes(select.get(), 0)));
            if (content.size() > kSealSize && content.starts_with(seal(keys[i], content.substr(kSealSize))))
                found[i] = content.substr(kSealSize);
        }
        sqlite3_reset(select.get());
    }
    execute("COMMIT");
    return found;
}

void Cache::store(std::vector<std::pair<Digest, Bytes>> verdicts) {
    if (verdicts.empty() || !usable_) return;
    // Rows are sealed and sorted before the lock is taken, so that other workers wait as little as possible.
    for (auto &[key, content] : verdicts) content.insert(0, seal(key, content));
    std::sort(verdicts.begin(), verdicts.end(),
              [](const auto &a, const auto &b) { return row_id(a.first) < row_id(b.first); });
    if (!execute("BEGIN IMMEDIATE")) return;
    Statement insert = prepare("INSERT OR REPLACE INTO verdicts (id, stored, content) VALUES (?, ?, ?)");
    std::time_t now = std::time(nullptr);
    for (const auto &[key, content] : verdicts) {
        if (!usable_) return;
        sqlite3_bind_int64(insert.get(), 1, row_id(key));
        sqlite3_bind_int64(insert.get(), 2, now);
        sqlite3_bind_blob64(insert.get(), 3, content.data(), content.size(), SQLITE_STATIC);
        works(sqlite3_step(insert.get()));
        sqlite3_reset(insert.get());
    }
    execute("COMMIT");
}

} // namespace opr
