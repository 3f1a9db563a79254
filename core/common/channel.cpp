#include "common/channel.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/process.hpp"
#include "opreplay_runtime/messages/channel.pb.h"

namespace opr {
namespace {

constexpr uint32_t kLargestMessage = 1u << 30;
// A body below this size is copied behind its head, since that is cheaper than a second system call.
constexpr size_t kLargestCopiedBody = 4096;

bool read_exactly(int fd, char *into, size_t size) {
    while (size > 0) {
        ssize_t got = read(fd, into, size);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return false;
        into += got;
        size -= static_cast<size_t>(got);
    }
    return true;
}

} // namespace

int Channel::report(const Error &error) const {
    messages::Failure failure;
    failure.set_exit_status(static_cast<uint32_t>(error.status));
    failure.set_cause(error.what());
    failure.set_hint(error.hint);
    try {
        send_frame(FrameKind::Failure, failure.SerializeAsString());
    } catch (const Error &) { // Nobody is left to tell.
    }
    return error.status;
}

void Channel::send_frame(FrameKind kind, View body) const {
    if (body.size() > kLargestMessage) throw BadInput("a message is larger than 1 GiB");
    Bytes head;
    Writer(head).fixed(static_cast<uint32_t>(body.size())).byte(static_cast<uint8_t>(kind));
    if (body.size() < kLargestCopiedBody) return write_all(output_, head.append(body), "a message");
    write_all(output_, head, "a message");
    write_all(output_, body, "a message");
}

std::optional<Bytes> Channel::receive_body() const {
    char head[sizeof(uint32_t) + sizeof(FrameKind)];
    if (!read_exactly(input_, head, sizeof head)) return std::nullopt;
    Reader fields({head, sizeof head});
    auto size = fields.fixed<uint32_t>();
    if (size > kLargestMessage) throw BadInput("a message is larger than 1 GiB");
    if (fields.fixed<FrameKind>() != FrameKind::Message) throw BadInput("a message does not fit its schema");
    Bytes body(size, '\0');
    if (!read_exactly(input_, body.data(), size)) return std::nullopt;
    return body;
}

int run_program(const std::function<void(const Channel &)> &serve) {
    forbid_core_dumps();
    std::signal(SIGPIPE, SIG_IGN);
    Channel channel(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    try {
        Bytes version;
        Writer(version).number(kProtocolVersion);
        channel.send_frame(FrameKind::Greeting, version);
        serve(channel);
        return 0;
    } catch (const Error &error) {
        return channel.report(error);
    } catch (const std::bad_alloc &) {
        return channel.report(CheckFailed("out of memory"));
    } catch (const std::exception &error) {
        return channel.report(CheckFailed(std::string("internal error: ") + error.what()));
    }
}

} // namespace opr
