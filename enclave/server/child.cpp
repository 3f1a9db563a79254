#include "server/child.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace opr {

// In seconds. guard_calls may notice a hang a second late, and it must get the first chance to end the call.
constexpr unsigned kGraceForGuard = 2;

Child::Child(unsigned patience, const std::function<void()> &work) : patience_(patience + kGraceForGuard) {
    pid_t parent = getpid();
    pid_ = fork();
    if (pid_ < 0)
        throw CheckFailed(std::string("the enclave cannot start a process: ") + std::strerror(errno));
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    guard_calls(patience);
    try {
        work();
    } catch (const std::exception &) {
        _exit(1);
    }
    _exit(0);
}

Child::~Child() {
    if (ended_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

bool Child::has_ended() {
    ended_ = ended_ || waitpid(pid_, nullptr, WNOHANG) == pid_;
    return ended_;
}

void Child::watch(uint64_t running_call) {
    auto now = std::chrono::steady_clock::now();
    if (running_call == 0 || running_call != call_) {
        call_ = running_call;
        since_ = now;
    } else if (!ended_ && now - since_ > patience_) {
        stuck_ = true;
        kill(pid_, SIGKILL);
    }
}

ChildSignal::ChildSignal() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    file_ = File(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!file_)
        throw CheckFailed(std::string("the enclave cannot watch its processes: ") + std::strerror(errno));
}

void ChildSignal::wait(int milliseconds) const {
    pollfd ready{descriptor(), POLLIN, 0};
    poll(&ready, 1, milliseconds);
    signalfd_siginfo ignored;
    while (read(descriptor(), &ignored, sizeof ignored) > 0) continue;
}

} // namespace opr
