// libFuzzer target for the native reader and everything that `show` does with its calls. The first byte says
// what the rest is; but for a whole file, it gets right checksums, so that mutations reach the parsers.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/process.hpp"
#include "runner/filter.hpp"
#include "runner/groups.hpp"

namespace {

using namespace opr;

enum Part { kFile, kHeader, kIndex, kChunk, kContent, kContentOfFailures, kParts };

void append_section(Bytes &file, char kind, View body) {
    auto checksum =
        static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef *>(body.data()), body.size()));
    Writer(file).byte(kind).fixed(static_cast<uint32_t>(body.size())).raw(body).fixed(checksum);
}

Bytes file_around(Part part, View data) {
    // A chunk starts with its extent, here in three bytes.
    Bytes chunk(part >= kChunk ? data : View("\0\0\1", 3)), index;
    if (part >= kContent && data.size() > 3) {
        chunk.resize(3 + ZSTD_compressBound(data.size()));
        chunk.resize(3 +
                     ZSTD_compress(chunk.data() + 3, chunk.size() - 3, data.data() + 3, data.size() - 3, 1));
    }
    // Format 1 is reached as a whole file. This header has no digests and no seed, and says what the log
    // holds.
    Bytes file("OPRANON\n\2\0\0\0", 12);
    Bytes header{0, 0, 0, 0, part == kContentOfFailures};
    append_section(file, 'H', part == kHeader ? data : header);
    Writer(index).number(file.size()).raw(View(chunk).substr(0, 3));
    append_section(file, 'C', chunk);
    uint64_t index_offset = file.size();
    append_section(file, 'I', part == kIndex ? data : index);
    Writer(file).fixed(index_offset).raw("OPRAEND\n");
    return file;
}

void show(const std::string &path) {
    anonymized::Log log(path, "log");
    runner::Sites sites{"a.c:1", "\xff"};
    runner::NameFilter any_name([](View) { return true; });
    runner::Filter filter{{}, any_name, any_name, {"0"}};
    runner::Groups groups(sites, 1);
    for (size_t number = 0; number < log.index().size(); number++) {
        std::unique_ptr<anonymized::Chunk> chunk = log.chunk(number);
        for (const auto &[position, entry] : chunk->calls) {
            runner::Row row = runner::Row::recorded(chunk->entries[entry]);
            filter.admits(*row.entry);
            for (char c : row.describe(sites, true))
                if (c < ' ' || c > '~') __builtin_trap();
            if (row.entry->diagnosis)
                row.entry->diagnosis->is_mended_by(row.entry->recorded, row.entry->recorded);
            groups.add(row, position, 1);
        }
    }
    groups.lines(log);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int file = memfd_create("log", 0);
    if (size == 0) return 0;
    auto part = static_cast<Part>(data[0] % kParts);
    View rest(reinterpret_cast<const char *>(data) + 1, size - 1);
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0) __builtin_trap();
    write_all(file, part == kFile ? Bytes(rest) : file_around(part, rest), "the log");
    try {
        show("/proc/self/fd/" + std::to_string(file));
    } catch (const Error &) { // A refusal is the right answer to most inputs.
    }
    return 0;
}
