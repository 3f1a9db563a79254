// Reads an anonymized log. docs/anonymized-log.md gives the layout.
#pragma once

#include <memory>

#include "anonymized/chunk.hpp"

namespace opr::anonymized {

constexpr uint32_t kNewestFormat = 2;

struct PackName {
    std::string digest, build;
};

struct Header {
    PackName pack;
    std::optional<PackName> reference;
    uint64_t seed = 0;
    Holds holds = Holds::Calls;
};

// Safe on hostile input: a cut or damaged file throws CheckFailed, and any other file BadInput.
class Log {
public:
    struct Indexed {
        uint64_t offset;
        Extent extent;
    };

    // `name` stands for the file in messages.
    Log(const std::string &path, std::string name);
    ~Log();
    Log(const Log &) = delete;
    Log &operator=(const Log &) = delete;

    const Header &header() const { return header_; }
    const std::vector<Indexed> &index() const { return index_; }
    // The first chunk that has a call at or after the position; index().size() if there is none.
    size_t seek(uint64_t position) const;
    std::unique_ptr<Chunk> chunk(size_t number) const;

private:
    Bytes read(uint64_t offset, uint64_t size) const;
    Bytes section(char kind, uint64_t offset, uint64_t end, const std::string &what) const;
    void read_ends();
    [[noreturn]] void damaged(const std::string &how) const;

    std::string name_;
    int file_;
    uint64_t index_offset_ = 0;
    Header header_;
    std::vector<Indexed> index_;
};

} // namespace opr::anonymized
