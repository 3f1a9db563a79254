#include "common/process.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>

namespace opr {

void forbid_core_dumps() {
    // The limit alone is ignored when core_pattern pipes to a program.
    rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
    prctl(PR_SET_DUMPABLE, 0);
}

void write_all(int fd, View data, const std::string &what) {
    while (!data.empty()) {
        ssize_t put = write(fd, data.data(), data.size());
        if (put < 0 && errno == EINTR) continue;
        if (put < 0) throw CheckFailed("cannot write " + what + ": " + std::strerror(errno));
        data.remove_prefix(static_cast<size_t>(put));
    }
}

Bytes read_file(const std::string &path, size_t limit) {
    std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) throw BadInput("cannot read " + path + ": " + std::strerror(errno));
    Bytes content;
    char block[1 << 16];
    while (size_t got = std::fread(block, 1, sizeof block, file.get())) {
        content.append(block, got);
        if (content.size() > limit)
            throw BadInput(path + " is larger than " + std::to_string(limit) + " bytes");
    }
    if (std::ferror(file.get())) throw BadInput("cannot read " + path + ": " + std::strerror(errno));
    return content;
}

} // namespace opr
