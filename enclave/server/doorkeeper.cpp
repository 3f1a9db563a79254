#include "server/doorkeeper.hpp"

#include <csignal>
#include <sstream>
#include <utility>

#include "common/process.hpp"
#include "mailbox/mailbox.h"

namespace opr {
namespace {

// Tells a process from a later one with its id. Where /proc hides other users, only whether the id is in use.
Bytes life_of(pid_t process) {
    try {
        Bytes status = read_file("/proc/" + std::to_string(process) + "/stat", 4096), field;
        std::istringstream fields(status.substr(status.rfind(')') + 1));
        constexpr int kStartTime = 20;
        for (int i = 0; i < kStartTime; i++) fields >> field;
        return field;
    } catch (const BadInput &) {
        return kill(process, 0) == 0 || errno == EPERM ? "hidden" : "gone";
    }
}

} // namespace

Doorkeeper::Doorkeeper(const Key &key, View pack, View run, pid_t peer)
    : hash_(key.keyed_hash("authentication")), pack_(pack), run_(run), peer_(peer) {}

Bytes Doorkeeper::challenge(View client_nonce) {
    if (client_nonce.size() != OPR_NONCE_SIZE) throw BadInput("a nonce must have 32 bytes");
    Bytes answer = random_bytes(OPR_NONCE_SIZE) + pack_;
    transcript_ = Bytes(client_nonce) + answer;
    return answer.append(hash_("enclave" + transcript_).view());
}

Bytes Doorkeeper::prove(View proof_and_scope) {
    Bytes transcript = std::exchange(transcript_, {});
    View proof = proof_and_scope.substr(0, sizeof(Digest)), scope = proof_and_scope.substr(proof.size());
    if (transcript.empty() || !same_bytes(proof, hash_("client" + transcript + Bytes(scope)).view()))
        return {};
    open_ = true;
    scope_ = scope;
    return ticket_of(peer_, scope);
}

bool Doorkeeper::resume(View ticket) {
    auto backend = Reader(ticket, "ticket").fixed<pid_t>();
    scope_ = ticket.substr(std::min<size_t>(ticket.size(), OPR_TICKET_SIZE));
    return open_ = backend >= 0 && same_bytes(ticket, ticket_of(backend, scope_));
}

Bytes Doorkeeper::ticket_of(pid_t backend, View scope) const {
    static_assert(sizeof backend + sizeof(Digest) == OPR_TICKET_SIZE);
    Bytes ticket, subject = "ticket" + run_;
    Writer(ticket).fixed(backend);
    Writer(subject).fixed(backend).bytes(life_of(backend)).bytes(scope);
    return ticket.append(hash_(subject).view()).append(scope);
}

} // namespace opr
