#pragma once

#include "log/file.hpp"
#include "replay/index.h"

namespace opr {

// A new file that is written through a mapping, which it keeps in `region`. Disk space is taken before it is
// mapped, so a full disk is an error and not a signal.
class MappedFile {
public:
    MappedFile(const std::string &path, opr_region &region);
    MappedFile(const MappedFile &) = delete;
    ~MappedFile();

    // Adds zeros and returns their offset. The region may move.
    uint64_t append(uint64_t size);
    // Replaces all that it holds by this many zeros.
    void reset(uint64_t size);
    // Gives back the space that was taken ahead.
    void finish() const { file_.resize(region_.size); }

private:
    void unmap();
    void grow(uint64_t capacity);

    File file_;
    opr_region &region_;
    uint64_t capacity_ = 0;
};

} // namespace opr
