// One long-lived KLEE process that runs the harness, and forks for each request.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <utility>

#include "common/wire.hpp"

namespace opr {

class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor &operator=(Descriptor &&other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();
    operator int() const { return fd_; }

private:
    int fd_;
};

struct KleeAnswer {
    enum Kind {
        Script,    // `text` is the constraints.
        Complaint, // `text` is the first line that KLEE printed. It may hold values.
        Crashed,
        TimedOut,
        ServerDied, // No further request can be made.
    } kind;
    Bytes text = {};
};

class KleeServer {
public:
    using Clock = std::chrono::steady_clock;

    // Throws BadInput if this KLEE does not start or cannot read the harness.
    KleeServer(const std::string &klee, View harness);
    KleeServer(const KleeServer &) = delete;
    ~KleeServer() { stop(); }

    // The budget is of processor time, so that a busy machine gives the same answers.
    KleeAnswer ask(View request, Clock::duration budget);

private:
    void start(const std::string &klee, View harness);
    void stop();
    std::optional<uint32_t> receive(Clock::time_point deadline);
    KleeAnswer await(int script, pid_t child, Clock::duration budget);
    bool child_has_ended();
    void erase_files() const;

    std::string folder_;
    Descriptor lifeline_, channel_, messages_, request_;
    pid_t janitor_ = 0, server_ = 0;
    Bytes printed_;
    bool child_is_ending_ = false;
};

} // namespace opr
