// The process that serves one backend, as the supervisor holds it.
#pragma once

#include <atomic>

#include "mailbox/mailbox.h"
#include "server/child.hpp"
#include "server/evaluator.hpp"
#include "server/spool.hpp"

namespace opr {

// What the supervisor and all its workers have in common.
struct Enclave {
    const Pack &pack;
    const Key &key;
    unsigned patience;
    Bytes run; // See Doorkeeper.
    Spool spool;
};

// Sends an opr_greeting, with the mailbox if there is one.
void greet(const File &socket, const File *mailbox);

class Worker {
public:
    Worker(Enclave &enclave, File socket, bool recording);
    Worker(const Worker &) = delete;
    // Tells the backend, so recover the journal first.
    ~Worker();

    pid_t pid() const { return child_->pid(); }
    // Readable once the backend has gone; -1 once the worker was told to leave.
    int socket() const { return orders_->leave ? -1 : socket_.descriptor(); }
    // Empty if it records nothing.
    const std::string &journal() const { return journal_; }
    uint8_t fault() const { return child_->fault(); }
    // Whether it ended because it was told to.
    bool retired() const { return orders_->left; }

    // It ends after its current request.
    void dismiss();
    // Call it about once a second. True once the process has ended.
    bool watch();

private:
    // Shared with the process, but not with the backend.
    struct Orders {
        std::atomic<bool> leave, left;
        std::atomic<uint64_t> running;
    };
    struct Unmap {
        template <class T> void operator()(T *memory) const;
    };

    void serve(Enclave &enclave, pid_t backend);

    File socket_;
    std::string journal_;
    std::unique_ptr<opr_mailbox, Unmap> mailbox_;
    std::unique_ptr<Orders, Unmap> orders_;
    std::optional<Child> child_;
};

} // namespace opr
