// Collects the stand-ins that will be published, and gives them back sorted by content, without repeats.
//
// They are kept in a temporary SQLite database, which moves to a nameless file if it outgrows its memory. It
// holds nothing but what the output will.
#pragma once

#include <memory>

#include "anonymized/entry.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace opr {

class SortedStandIns {
public:
    SortedStandIns();

    // Of entries with the same operator and values, only the one whose bytes sort first is kept.
    void add(const anonymized::Entry &entry);
    // A chunk of the anonymized log, or nothing after the last one. No entry may be added after the first.
    Bytes next_chunk();

private:
    using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt *)>;

    int check(int result) const;
    Statement prepare(const char *sql) const;

    std::unique_ptr<sqlite3, int (*)(sqlite3 *)> database_;
    Statement insert_, select_;
    uint64_t given_ = 0;
    bool is_exhausted_ = false;
};

} // namespace opr
