// opreplay-enclave: runs a pack's operators on ciphertexts, and records the calls.
#include <fcntl.h>

#include <csignal>

#include "server/batch.hpp"
#include "server/supervisor.hpp"

namespace opr {
namespace {

void serve(const Channel &channel, const File &input) {
    // A limit on the size of files is then a full disk like any other.
    std::signal(SIGXFSZ, SIG_IGN);
    // The owner compares the pack's digest before handing over the key.
    std::optional<Message> message = channel.receive();
    if (!message) return;
    Reader first(message->body);
    Pack pack{std::string(first.bytes())};
    auto patience = static_cast<unsigned>(first.below(1 << 20));
    channel.send('p', pack.digest());

    message = channel.receive();
    if (!message) return;
    Reader second(message->body);
    Key key(second.bytes());
    std::string path(second.bytes());
    if (message->kind == 'r') return record_batches(channel, pack, key, patience, path);

    Enclave enclave{pack, key, patience, Bytes(second.bytes()), Spool(path, key)};
    File listener(static_cast<int>(second.number())), events(static_cast<int>(second.number()));
    Supervisor(enclave, std::move(listener), std::move(events)).run(channel, input);
}

} // namespace
} // namespace opr

int main() {
    opr::File input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
    return opr::run_program([&](const opr::Channel &channel) { opr::serve(channel, input); });
}
