#include "log/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace opr {

File::File(const std::string &path, int flags, unsigned mode)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)), path_(path) {
    if (descriptor_ < 0) throw BadInput("cannot open " + path + ": " + std::strerror(errno));
}

File &File::operator=(File &&other) noexcept {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = std::exchange(other.descriptor_, -1);
    path_ = std::move(other.path_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) fail("read", errno);
    if (!S_ISREG(status.st_mode)) throw BadInput(path_ + " is not a regular file");
    return static_cast<uint64_t>(status.st_size);
}

void File::read_at(uint64_t offset, size_t size, Bytes &into) const {
    into.resize(size);
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(descriptor_, into.data() + done, size - done, static_cast<off_t>(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) fail("read", errno);
        if (got == 0) break;
        done += static_cast<size_t>(got);
    }
    into.resize(done);
}

void File::write_at(uint64_t offset, View data) const {
    while (!data.empty()) {
        ssize_t put = pwrite(descriptor_, data.data(), data.size(), static_cast<off_t>(offset));
        if (put < 0 && errno == EINTR) continue;
        if (put < 0) fail("write", errno);
        data.remove_prefix(static_cast<size_t>(put));
        offset += static_cast<uint64_t>(put);
    }
}

void File::resize(uint64_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("write", errno);
}

void File::reserve(uint64_t offset, uint64_t size) const {
    int error = EINTR;
    while (error == EINTR)
        error = posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size));
    if (error != 0) fail("write", error);
}

void File::sync() const {
    if (fdatasync(descriptor_) != 0) fail("write", errno);
}

void File::fail(const char *action, int error) const {
    throw FileError(std::string("cannot ") + action + " " + path_ + ": " + std::strerror(error));
}

} // namespace opr
