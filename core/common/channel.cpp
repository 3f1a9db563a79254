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

int report(const Channel &channel, const Error &error) {
    messages::Failure failure;
    failure.set_exit_status(static_cast<uint32_t>(error.status));
    failure.set_cause(error.what());
    failure.set_hint(error.hint);
    try {
        channel.send('!', failure.SerializeAsString());
    } catch (const Error &) { // Nobody is left to tell.
    }
    return error.status;
}

} // namespace

void Channel::send(char kind, View body) const {
    if (body.size() > kLargestMessage) throw BadInput("a message is larger than 1 GiB");
    Bytes head;
    Writer(head).fixed(static_cast<uint32_t>(body.size())).byte(static_cast<uint8_t>(kind));
    if (body.size() < 4096) return write_all(output_, head.append(body), "a message");
    write_all(output_, head, "a message");
    write_all(output_, body, "a message");
}

std::optional<Message> Channel::receive() const {
    char head[5];
    if (!read_exactly(input_, head, sizeof head)) return std::nullopt;
    auto size = Reader({head, 4}).fixed<uint32_t>();
    if (size > kLargestMessage) throw BadInput("a message is larger than 1 GiB");
    Message message{head[4], Bytes(size, '\0')};
    if (!read_exactly(input_, message.body.data(), size)) return std::nullopt;
    return message;
}

Bytes Channel::ask(char kind, View body) const {
    send(kind, body);
    std::optional<Message> answer = receive();
    if (!answer || answer->kind != kind) throw CheckFailed("a question was not answered");
    return std::move(answer->body);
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
        channel.send('V', version);
        serve(channel);
        return 0;
    } catch (const Error &error) {
        return report(channel, error);
    } catch (const std::bad_alloc &) {
        return report(channel, CheckFailed("out of memory"));
    } catch (const std::exception &error) {
        return report(channel, CheckFailed(std::string("internal error: ") + error.what()));
    }
}

} // namespace opr
