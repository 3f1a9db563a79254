#include "server/supervisor.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace opr {
namespace {

constexpr size_t kMostWorkers = 900; // Below the usual limit of open files.
constexpr std::chrono::milliseconds kTick{1000};
// How long to wait for dismissed workers before telling them again.
constexpr int kDismissAgainMilliseconds = 20;

// The places in the list that `run` polls. One for each worker follows.
enum PolledPlace { kOrders, kListener, kChildEnded, kFirstWorker };

} // namespace

Supervisor::Supervisor(Enclave &enclave, File listener, File events)
    : enclave_(enclave), listener_(std::move(listener)), events_(std::move(events)) {
    enclave_.spool.lock();
    for (const std::string &journal : enclave_.spool.journals()) orphans_[journal] = OPR_CRASH;
}

void Supervisor::run(const Channel &channel, const File &orders) {
    auto next_tick = std::chrono::steady_clock::now();
    for (;;) {
        bool admitting = configured_ && workers_.size() < kMostWorkers;
        std::vector<pollfd> watched{{orders.descriptor(), POLLIN, 0},
                                    {admitting ? listener_.descriptor() : -1, POLLIN, 0},
                                    {ended_.descriptor(), POLLIN, 0}};
        for (const Worker &worker : workers_) watched.push_back({worker.socket(), POLLIN, 0});
        poll(watched.data(), watched.size(), kTick.count());

        auto event = watched.begin() + kFirstWorker;
        for (Worker &worker : workers_)
            if (event++->revents) worker.dismiss();
        ended_.wait(0);
        reap();
        if (watched[kListener].revents) admit();
        if (auto now = std::chrono::steady_clock::now(); now >= next_tick) {
            keep_house();
            next_tick = now + kTick;
        }
        if (!watched[kOrders].revents) continue;
        auto order = channel.receive_message<messages::KeeperOrder>();
        if (!order) return retire_workers();
        channel.send_message(obey(*order));
    }
}

messages::EnclaveState Supervisor::obey(const messages::KeeperOrder &order) {
    messages::EnclaveState state;
    try {
        if (!order.has_status()) carry_out(order);
    } catch (const std::exception &error) {
        state.set_failure(error.what());
    }
    state.set_trouble(trouble_);
    state.set_sealed_calls(enclave_.spool.calls());
    for (const Worker &worker : workers_) state.add_workers(worker.pid());
    return state;
}

void Supervisor::carry_out(const messages::KeeperOrder &order) {
    configured_ = false;
    recording_ = false;
    retire_workers();
    if (order.has_finish_log()) {
        recover();
        enclave_.spool.finish();
    } else if (order.has_configure()) {
        configured_ = true;
        paused_ = order.configure().paused();
        recording_ = order.configure().recording();
        rotate_bytes_ = order.configure().rotate_bytes();
        rotate_seconds_ = order.configure().rotate_seconds();
        keep_house();
    }
}

void Supervisor::admit() {
    File socket(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return;
    if (paused_) return greet(socket, nullptr);
    try {
        workers_.emplace_back(enclave_, std::move(socket), recording_);
    } catch (const Error &error) {
        note(error.what());
    }
}

void Supervisor::reap() {
    workers_.remove_if([&](Worker &worker) {
        if (!worker.watch()) return false;
        if (!worker.retired())
            note("worker " + std::to_string(worker.pid()) + " ended with a " + fault_name(worker.fault()));
        if (worker.journal().empty()) return true;
        try {
            enclave_.spool.recover(worker.journal(), worker.fault());
        } catch (const std::exception &) {
            orphans_[worker.journal()] = worker.fault();
        }
        return true;
    });
}

void Supervisor::recover() {
    for (; !orphans_.empty(); orphans_.erase(orphans_.begin())) {
        try {
            enclave_.spool.recover(orphans_.begin()->first, orphans_.begin()->second);
        } catch (const BadInput &error) {
            note(error.what());
        }
    }
}

void Supervisor::retire_workers() {
    while (!workers_.empty()) {
        for (Worker &worker : workers_) worker.dismiss();
        ended_.wait(kDismissAgainMilliseconds);
        reap();
    }
}

void Supervisor::keep_house() {
    std::string trouble;
    try {
        recover();
        if (recording_) enclave_.spool.begin(enclave_.pack.digest());
        if (recording_ && enclave_.spool.sync(rotate_bytes_, rotate_seconds_))
            enclave_.spool.finish(enclave_.pack.digest());
    } catch (const std::exception &error) {
        trouble = error.what();
    }
    if (trouble != trouble_) note(trouble.empty() ? "the log can be written again" : trouble);
    trouble_ = trouble;
}

void Supervisor::note(const std::string &event) {
    std::string line = std::to_string(microseconds_now() / 1'000'000) + " " + event + "\n";
    // On a full disk there is nowhere to say that this failed.
    [[maybe_unused]] ssize_t written = write(events_.descriptor(), line.data(), line.size());
}

} // namespace opr
