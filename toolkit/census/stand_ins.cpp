#include "census/stand_ins.hpp"

#include <sqlite3.h>

#include "anonymized/chunk.hpp"

namespace opr {
namespace {

// A reader loads a whole chunk to show one stand-in, so chunks are kept small.
constexpr uint64_t kStandInsOfChunk = 16'384;

// Writes a signed number so that its bytes sort as it does.
void write_in_order(Writer &writer, Wide number) {
    auto bits = static_cast<unsigned __int128>(number) ^ static_cast<unsigned __int128>(1) << 127;
    for (int shift = 120; shift >= 0; shift -= 8) writer.byte(static_cast<uint8_t>(bits >> shift));
}

// By operator, and then by each argument: numbers by scale and size, and texts by length and bytes.
Bytes order_of(const anonymized::Entry &entry) {
    Bytes order;
    Writer writer(order);
    writer.raw(entry.op).byte(0);
    for (const anonymized::Argument &argument : entry.arguments) {
        if (is_bytes(argument.type)) {
            write_in_order(writer, static_cast<Wide>(argument.value.size()));
        } else {
            writer.byte(scale_of(argument.type, argument.value));
            write_in_order(writer, rank_of(argument.type, argument.value));
        }
        writer.raw(argument.value);
    }
    return order;
}

} // namespace

SortedStandIns::SortedStandIns()
    : database_(nullptr, sqlite3_close_v2), insert_(nullptr, sqlite3_finalize),
      select_(nullptr, sqlite3_finalize) {
    sqlite3 *opened = nullptr;
    int result = sqlite3_open_v2("", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    check(result);
    check(sqlite3_exec(opened,
                       "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768;"
                       "CREATE TABLE stand_ins (place BLOB PRIMARY KEY, entry BLOB) WITHOUT ROWID; BEGIN",
                       nullptr, nullptr, nullptr));
    insert_ = prepare("INSERT INTO stand_ins VALUES (?, ?)"
                      " ON CONFLICT (place) DO UPDATE SET entry = min(entry, excluded.entry)");
    select_ = prepare("SELECT entry FROM stand_ins ORDER BY place");
}

int SortedStandIns::check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return result;
    throw CheckFailed(std::string("cannot sort the stand-ins: ") + sqlite3_errstr(result),
                      "set TMPDIR to a folder with room for them");
}

SortedStandIns::Statement SortedStandIns::prepare(const char *sql) const {
    sqlite3_stmt *statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
}

void SortedStandIns::add(const anonymized::Entry &entry) {
    Bytes order = order_of(entry), serialized = entry.serialize();
    check(sqlite3_bind_blob64(insert_.get(), 1, order.data(), order.size(), SQLITE_STATIC));
    check(sqlite3_bind_blob64(insert_.get(), 2, serialized.data(), serialized.size(), SQLITE_STATIC));
    check(sqlite3_step(insert_.get()));
    check(sqlite3_reset(insert_.get()));
}

Bytes SortedStandIns::next_chunk() {
    anonymized::ChunkBuilder builder;
    for (uint64_t end = given_ + kStandInsOfChunk; given_ < end && !builder.full() && !is_exhausted_;) {
        is_exhausted_ = check(sqlite3_step(select_.get())) == SQLITE_DONE;
        if (is_exhausted_) break;
        const auto *start = static_cast<const char *>(sqlite3_column_blob(select_.get(), 0));
        auto size = static_cast<size_t>(sqlite3_column_bytes(select_.get(), 0));
        builder.add_call(given_++, builder.add_entry({start, size}));
    }
    return builder.finish();
}

} // namespace opr
