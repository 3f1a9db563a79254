// Caller authentication. opreplay_database/connect.py is the client's side.
//
// The client sends a nonce. The enclave answers with its own and proves that it holds the key and which pack
// it runs. The client then proves the same over both nonces, which serve once. In return the backend gets a
// ticket, with which its parallel workers and its own later connections come in for as long as it lives.
//
// A scope (scope.hpp) may follow the client's proof. The proof and the ticket then cover it too.
#pragma once

#include <sys/types.h>

#include "crypto/key.hpp"

namespace opr {

class Doorkeeper {
public:
    // `run` is random, and lasts from `db start` to `db stop`. `peer` is the backend.
    Doorkeeper(const Key &key, View pack, View run, pid_t peer);

    bool is_open() const { return open_; }
    View scope() const { return scope_; }
    Bytes challenge(View client_nonce);
    // The ticket, or nothing if the proof is wrong.
    Bytes prove(View proof_and_scope);
    bool resume(View ticket);

private:
    Bytes ticket_of(pid_t backend, View scope) const;

    KeyedHash hash_;
    Bytes pack_, run_, transcript_, scope_;
    pid_t peer_;
    bool open_ = false;
};

} // namespace opr
