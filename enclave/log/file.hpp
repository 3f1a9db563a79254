#pragma once

#include <utility>

#include "common/wire.hpp"

namespace opr {

struct FileError : CheckFailed {
    using CheckFailed::CheckFailed;
};

// Owns a file descriptor. Failures throw, with the path in the message.
class File {
public:
    File() = default;
    explicit File(int descriptor, std::string path = "") : descriptor_(descriptor), path_(std::move(path)) {}
    File(const std::string &path, int flags, unsigned mode = 0600);
    File(File &&other) noexcept { *this = std::move(other); }
    File &operator=(File &&other) noexcept;
    ~File();

    explicit operator bool() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    const std::string &path() const { return path_; }
    uint64_t size() const;
    // Replaces `into`, which is short if the file ends first.
    void read_at(uint64_t offset, size_t size, Bytes &into) const;
    void write_at(uint64_t offset, View data) const;
    void resize(uint64_t size) const;
    // Takes disk space now, so that writing there cannot fail later.
    void reserve(uint64_t offset, uint64_t size) const;
    void sync() const;

private:
    [[noreturn]] void fail(const char *action, int error) const;

    int descriptor_ = -1;
    std::string path_;
};

} // namespace opr
