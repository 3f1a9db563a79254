// opreplay-enclave: runs a pack's operators on ciphertexts, and records the calls. Its messages are
// in enclave.proto.
#include <fcntl.h>

#include <csignal>

#include "opreplay_runtime/messages/enclave.pb.h"
#include "server/batch.hpp"
#include "server/supervisor.hpp"

namespace opr {
namespace {

// In seconds. It keeps the timers' arithmetic far from overflowing.
constexpr unsigned kLongestPatience = 1 << 20;

void serve(const Channel &channel, const File &input) {
    // A limit on the size of files is then a full disk like any other.
    std::signal(SIGXFSZ, SIG_IGN);
    auto load = channel.receive_message<messages::LoadPack>();
    if (!load) return;
    if (load->patience() >= kLongestPatience) throw BadInput("the time allowed for a call is too long");
    Pack pack(load->folder());
    // The owner compares the pack's digest before handing over the key.
    messages::PackLoaded loaded;
    loaded.set_digest(Bytes(pack.digest()));
    channel.send_message(loaded);

    auto handover = channel.receive_message<messages::Handover>();
    if (!handover) return;
    Key key(handover->key());
    if (handover->has_record())
        return record_batches(channel, pack, key, load->patience(), handover->record().log());
    if (!handover->has_serve()) throw BadInput("the enclave was given no job");

    const messages::Handover::ServeDatabase &job = handover->serve();
    Enclave enclave{pack, key, load->patience(), job.run(), Spool(job.spool(), key)};
    Supervisor(enclave, File(job.listener()), File(job.events())).run(channel, input);
}

} // namespace
} // namespace opr

int main() {
    opr::File input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
    return opr::run_program([&](const opr::Channel &channel) { opr::serve(channel, input); });
}
