#include "replay/mapped.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

namespace opr {

MappedFile::MappedFile(const std::string &path, opr_region &region)
    : file_(path, O_RDWR | O_CREAT | O_EXCL), region_(region) {}

MappedFile::~MappedFile() { unmap(); }

uint64_t MappedFile::append(uint64_t size) {
    constexpr uint64_t kSmallestStep = 1 << 20;
    uint64_t end = region_.size + size;
    if (end > capacity_) grow(end + std::max(kSmallestStep, end / 4));
    return std::exchange(region_.size, end);
}

void MappedFile::reset(uint64_t size) {
    unmap();
    file_.resize(0);
    grow(size);
    region_.size = size;
}

void MappedFile::unmap() {
    if (capacity_) munmap(region_.start, std::exchange(capacity_, 0));
}

void MappedFile::grow(uint64_t capacity) {
    if (capacity > OPR_OFFSET_MASK) throw BadInput("the logs are too large for one index");
    file_.reserve(capacity_, capacity - capacity_);
    void *start = capacity_
                      ? mremap(region_.start, capacity_, capacity, MREMAP_MAYMOVE)
                      : mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0);
    if (start == MAP_FAILED) throw FileError("cannot map " + file_.path() + ": " + std::strerror(errno));
    region_.start = static_cast<char *>(start);
    capacity_ = capacity;
}

} // namespace opr
