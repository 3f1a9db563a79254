#include "server/supervisor.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace opr {
namespace {

// After kFinish, backends wait for the next kServe, so that no call slips through between two logs.
constexpr char kStatus = '?', kFinish = 'f', kServe = 's';
constexpr size_t kMostWorkers = 900; // Below the usual limit of open files.
constexpr std::chrono::milliseconds kTick{1000};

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

        auto event = watched.begin() + 3;
        for (Worker &worker : workers_)
            if (event++->revents) worker.dismiss();
        ended_.wait(0);
        reap();
        if (watched[1].revents) admit();
        if (auto now = std::chrono::steady_clock::now(); now >= next_tick) {
            keep_house();
            next_tick = now + kTick;
        }
        if (!watched[0].revents) continue;
        std::optional<Message> order = channel.receive();
        if (!order) return retire_workers();
        channel.send(order->kind, obey(*order));
    }
}

// The answer is what went wrong, if anything, and the state.
Bytes Supervisor::obey(const Message &order) {
    Reader reader(order.body);
    std::string failure;
    try {
        if (order.kind != kStatus) {
            configured_ = recording_ = false;
            retire_workers();
        }
        if (order.kind == kFinish) {
            recover();
            enclave_.spool.finish();
        } else if (order.kind == kServe) {
            configured_ = true;
            paused_ = reader.byte(), recording_ = reader.byte();
            largest_log_ = reader.number(), oldest_log_ = reader.number();
            keep_house();
        }
    } catch (const std::exception &error) {
        failure = error.what();
    }
    Bytes answer;
    Writer writer(answer);
    writer.bytes(failure).bytes(trouble_).number(enclave_.spool.calls());
    for (const Worker &worker : workers_) writer.number(worker.pid());
    return answer;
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
        ended_.wait(20);
        reap();
    }
}

void Supervisor::keep_house() {
    std::string trouble;
    try {
        recover();
        if (recording_) enclave_.spool.begin(enclave_.pack.digest());
        if (recording_ && enclave_.spool.sync(largest_log_, oldest_log_))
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
