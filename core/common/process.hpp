#pragma once

#include "common/wire.hpp"

namespace opr {

// For every process that may hold a key, a plaintext or a footprint.
void forbid_core_dumps();

// Throws CheckFailed with the system's reason, such as a full disk. `what` names the destination.
void write_all(int fd, View data, const std::string &what);

// Throws BadInput if the file cannot be read or is larger than `limit` bytes.
Bytes read_file(const std::string &path, size_t limit);

} // namespace opr
