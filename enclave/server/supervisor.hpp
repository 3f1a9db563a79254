// The enclave of a database. The supervisor runs no operator: it forks a worker for each backend that
// connects, recovers the journal of each that ends, rotates the log, and obeys the keeper
// (opreplay_database/keeper.py) on its channel.
//
// A worker's settings are fixed at its fork. To change them the supervisor retires every worker, and the
// backends connect again, in the middle of a query if need be.
#pragma once

#include <list>
#include <map>

#include "common/channel.hpp"
#include "opreplay_runtime/messages/enclave.pb.h"
#include "server/worker.hpp"

namespace opr {

class Supervisor {
public:
    // `events` takes a line for each thing that an administrator should know.
    Supervisor(Enclave &enclave, File listener, File events);
    // Returns when the channel closes. `orders` is readable when the channel is.
    void run(const Channel &channel, const File &orders);

private:
    messages::EnclaveState obey(const messages::KeeperOrder &order);
    void carry_out(const messages::KeeperOrder &order);
    void admit();
    void reap();
    void recover();
    void retire_workers();
    void keep_house();
    void note(const std::string &event);

    Enclave &enclave_;
    File listener_, events_;
    ChildSignal ended_;
    std::list<Worker> workers_;
    std::map<std::string, uint8_t> orphans_; // Journals to recover, and the outcome of their running call.
    bool configured_ = false, paused_ = false, recording_ = false;
    uint64_t rotate_bytes_ = 0, rotate_seconds_ = 0;
    std::string trouble_;
};

} // namespace opr
