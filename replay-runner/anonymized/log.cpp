#include "anonymized/log.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>

namespace opr::anonymized {
namespace {

constexpr View kMagic = "OPRANON\n", kEndMagic = "OPRAEND\n";
constexpr uint64_t kPreamble = 12, kTrailer = 16, kSectionHead = 5, kChecksum = 4;
// Compression can make a chunk slightly larger.
constexpr uint64_t kLargestSection = kLargestChunk + (2 << 20);
constexpr const char *kCopyAgain = "get a whole copy from the data's owner";

PackName read_pack_name(Reader &reader) { return {Bytes(reader.bytes()), Bytes(reader.bytes())}; }

Header read_header(Reader reader, uint32_t format) {
    Header header;
    header.pack = read_pack_name(reader);
    if (reader.below(2)) header.reference = read_pack_name(reader);
    header.seed = reader.number();
    if (format >= 2) header.holds = static_cast<Holds>(reader.below(static_cast<uint8_t>(Holds::Paths) + 1));
    if (!reader.done()) reader.fail("has bytes left over");
    return header;
}

} // namespace

Log::Log(const std::string &path, std::string name)
    : name_(std::move(name)), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file_ < 0) throw BadInput("cannot read " + name_ + ": " + std::strerror(errno));
    try {
        read_ends();
    } catch (...) {
        close(file_);
        throw;
    }
}

Log::~Log() { close(file_); }

void Log::read_ends() {
    struct stat status {};
    fstat(file_, &status);
    auto size = static_cast<uint64_t>(status.st_size);
    if (size < kPreamble || read(0, kMagic.size()) != kMagic)
        throw BadInput(name_ + " is not an anonymized log", "make one with `opreplay anonymize`");
    auto format = Reader(read(kMagic.size(), sizeof(uint32_t))).fixed<uint32_t>();
    if (format == 0 || format > kNewestFormat)
        throw BadInput(name_ + " is format " + std::to_string(format) + "; this build reads up to " +
                           std::to_string(kNewestFormat),
                       "upgrade opreplay");
    if (size < kPreamble + kTrailer || read(size - kEndMagic.size(), kEndMagic.size()) != kEndMagic)
        throw CheckFailed(name_ + " is cut short: its end is missing", kCopyAgain);

    index_offset_ = Reader(read(size - kTrailer, sizeof(uint64_t))).fixed<uint64_t>();
    Bytes index = section('I', index_offset_, size - kTrailer, "the index");
    try {
        Reader reader(index, "index");
        uint64_t next = 0, calls = 0;
        while (!reader.done()) {
            index_.push_back({reader.below(index_offset_), Extent::read(reader)});
            if (index_.back().extent.first < next) reader.fail("is out of order");
            next = index_.back().extent.last + 1;
            calls += index_.back().extent.calls;
        }
        Bytes header =
            section('H', kPreamble, index_.empty() ? index_offset_ : index_[0].offset, "the header");
        header_ = read_header(Reader(header, "header"), format);
        if (header_.holds != Holds::Calls && calls != next) reader.fail("has gaps between its stand-ins");
    } catch (const BadInput &error) {
        damaged(error.what());
    }
}

size_t Log::seek(uint64_t position) const {
    auto before = [&](const Indexed &chunk) { return chunk.extent.last < position; };
    return static_cast<size_t>(std::partition_point(index_.begin(), index_.end(), before) - index_.begin());
}

std::unique_ptr<Chunk> Log::chunk(size_t number) const {
    const auto &[offset, extent] = index_.at(number);
    std::string what =
        "the chunk of calls " + std::to_string(extent.first) + " to " + std::to_string(extent.last);
    Bytes body =
        section('C', offset, number + 1 < index_.size() ? index_[number + 1].offset : index_offset_, what);
    try {
        auto chunk = std::make_unique<Chunk>(body, header_.holds);
        if (chunk->extent != extent) damaged(what + " is not the one that the index names");
        return chunk;
    } catch (const BadInput &error) {
        damaged("in " + what + ", " + error.what());
    }
}

Bytes Log::read(uint64_t offset, uint64_t size) const {
    Bytes data(size, '\0');
    for (uint64_t done = 0; done < size;) {
        ssize_t got = pread(file_, data.data() + done, size - done, static_cast<off_t>(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0)
            throw CheckFailed("cannot read " + name_ + ": " + (got ? std::strerror(errno) : "it shrank"));
        done += static_cast<uint64_t>(got);
    }
    return data;
}

// A section must fill the bytes up to `end` exactly, so no byte of the file escapes a checksum.
Bytes Log::section(char kind, uint64_t offset, uint64_t end, const std::string &what) const {
    if (offset > end || end - offset < kSectionHead + kChecksum || end - offset > kLargestSection)
        damaged(what + " is not where it should be");
    Bytes data = read(offset, end - offset);
    Reader reader(data);
    uint64_t size = data.size() - kSectionHead - kChecksum;
    if (reader.byte() != static_cast<uint8_t>(kind) || reader.fixed<uint32_t>() != size)
        damaged(what + " is not where it should be");
    View body = reader.raw(size);
    if (reader.fixed<uint32_t>() != crc32_z(0, reinterpret_cast<const Bytef *>(body.data()), body.size()))
        damaged(what + " fails its checksum");
    return Bytes(body);
}

void Log::damaged(const std::string &how) const {
    throw CheckFailed(name_ + " is damaged: " + how, kCopyAgain);
}

} // namespace opr::anonymized
