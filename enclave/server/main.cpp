// opreplay-enclave: runs a pack's operators on ciphertexts, and records the calls.
#include "common/pack.hpp"
#include "crypto/key.hpp"
#include "server/batch.hpp"

namespace opr {
namespace {

void serve(const Channel &channel) {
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
    record_batches(channel, pack, key, patience, std::string(second.bytes()));
}

} // namespace
} // namespace opr

int main() { return opr::run_program(opr::serve); }
