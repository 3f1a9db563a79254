// KLEE works in a private folder, and in a process group led by a janitor: a shell that waits on a pipe.
// When this process closes that pipe, or dies in any way, the janitor ends the group and removes the folder.
//
// The file that KLEE writes a path's constraints to is a FIFO. So they never reach a disk, and a child can be
// killed as soon as it has closed that file, which saves the time that KLEE takes to exit.
#include "klee/server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <span>
#include <vector>

#include "common/process.hpp"
#include "klee/request.h"

namespace opr {
namespace {

using namespace std::chrono_literals;

// Steps that should take a second or two get this long, so that a busy machine does not fail them.
constexpr auto kPatience = 300s;
// While KLEE follows a path, its processor time is looked at this often.
constexpr auto kBudgetCheckEvery = 100ms;
constexpr size_t kLongestQuote = 300;
constexpr size_t kLargestScript = 1 << 26, kMostPrinted = 1 << 16;
constexpr const char *kScript = "/out/test000001.smt2";
constexpr const char *kJanitor = R"(trap '' ALRM; read -r _; kill -s ALRM 0; rm -rf -- "$0"; kill -s KILL 0)";

constexpr const char *kOptions[] = {
    "--write-smt2s", "--write-ktests=false", "--output-source=false", "--output-stats=false",
    "--output-istats=false", "--external-call-warnings=none", "--search=dfs", "--max-stack-frames=0",
    // The path has its own checks, and a fork would mean that KLEE left it.
    "--check-div-zero=false", "--check-overshift=false", "--max-forks=0",
    // Each condition must come out as it went in.
    "--equality-substitution=false", "--rewrite-equalities=false",
    // An address can appear in a constraint, so it must be the same in every run.
    "--kdalloc-constants-start-address=0x100000000000", "--kdalloc-globals-start-address=0x140000000000",
    "--kdalloc-heap-start-address=0x180000000000", "--kdalloc-stack-start-address=0x1c0000000000"};

int checked(int result, const char *action) {
    if (result < 0) throw CheckFailed(std::string("cannot ") + action + " for KLEE: " + std::strerror(errno));
    return result;
}

std::pair<Descriptor, Descriptor> connected_pair() {
    int ends[2];
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// The process gets `streams` as its descriptors 0, 1, 2 ...; -1 stands for /dev/null.
pid_t spawn(const std::vector<std::string> &command, pid_t group, std::initializer_list<int> streams) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int to = 0; int from : streams)
        from < 0 ? posix_spawn_file_actions_addopen(&actions, to++, "/dev/null", O_RDWR, 0)
                 : posix_spawn_file_actions_adddup2(&actions, from, to++);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setpgroup(&attributes, group);
    std::vector<char *> words;
    for (const std::string &word : command) words.push_back(const_cast<char *>(word.c_str()));
    words.push_back(nullptr);
    pid_t started = 0;
    int error = posix_spawn(&started, words[0], &actions, &attributes, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error) throw BadInput("cannot run " + command[0] + ": " + std::strerror(error));
    return started;
}

// False once the deadline has passed.
bool wait_for(std::span<pollfd> watched, KleeServer::Clock::time_point deadline) {
    for (;;) {
        auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - KleeServer::Clock::now());
        if (left <= 0ms) return false;
        if (poll(watched.data(), watched.size(), static_cast<int>(std::min(left, 1000ms).count())) > 0)
            return true;
    }
}

// Appends what can be read without waiting, up to about `limit`. False at the end of the stream.
bool gather(int fd, Bytes &text, size_t limit) {
    char block[1 << 16];
    ssize_t got;
    while ((got = read(fd, block, sizeof block)) > 0)
        if (text.size() < limit) text.append(block, static_cast<size_t>(got));
    return got != 0;
}

std::chrono::nanoseconds processor_time(pid_t process) {
    clockid_t clock;
    timespec used{};
    if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// Any line but the statistics with which KLEE exits.
std::optional<View> first_complaint(View printed) {
    for (size_t end; (end = printed.find('\n')) != View::npos; printed.remove_prefix(end + 1))
        if (end > 0 && !printed.starts_with("KLEE: done")) return printed.substr(0, end);
    return printed.size() > kMostPrinted / 2 ? std::optional(printed) : std::nullopt;
}

} // namespace

Descriptor::~Descriptor() {
    if (fd_ >= 0) close(fd_);
}

KleeServer::KleeServer(const std::string &klee, View harness) {
    try {
        start(klee, harness);
    } catch (...) {
        stop();
        throw;
    }
}

void KleeServer::start(const std::string &klee, View harness) {
    const char *temporary = std::getenv("TMPDIR");
    std::string folder =
        std::filesystem::absolute(temporary && *temporary ? temporary : "/tmp") / "opreplay-klee-XXXXXX";
    checked(mkdtemp(folder.data()) ? 0 : -1, "make a temporary folder");
    folder_ = folder;
    {
        Descriptor watched, channel, messages;
        std::tie(lifeline_, watched) = connected_pair();
        std::tie(channel_, channel) = connected_pair();
        std::tie(messages_, messages) = connected_pair();
        fcntl(messages_, F_SETFL, O_NONBLOCK);
        request_ = Descriptor(checked(memfd_create("request", MFD_CLOEXEC), "make a file"));
        janitor_ = spawn({"/bin/sh", "-c", kJanitor, folder_}, 0, {watched, -1, -1});

        std::string module = folder_ + "/harness.bc";
        write_all(
            Descriptor(checked(open(module.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "make a file")),
            harness, module);
        std::vector<std::string> command{klee, "--output-dir=" + folder_ + "/out"};
        command.insert(command.end(), std::begin(kOptions), std::end(kOptions));
        command.push_back(module);
        server_ = spawn(command, janitor_, {channel, -1, messages, request_});
    }
    if (receive(Clock::now() + kPatience) == OPR_KLEE_VERSION) {
        checked(mkfifo((folder_ + kScript).c_str(), 0600), "make a FIFO");
        // A child that is quick to exit would leave its path's statistics there.
        unlink((folder_ + "/out/info").c_str());
        return;
    }
    // KLEE has been given no path yet, so its words hold nothing secret and may be quoted.
    gather(messages_, printed_, kMostPrinted);
    size_t error = printed_.find("ERROR");
    Bytes said = printed_.substr(error == Bytes::npos ? 0 : error, kLongestQuote);
    throw BadInput(klee + " cannot run the pack's bitcode" +
                       (said.empty() ? "" : ": " + said.substr(0, said.find('\n'))),
                   "it must be KLEE 3.1 or later, built with the same LLVM as opreplay");
}

void KleeServer::stop() {
    if (janitor_) kill(-janitor_, SIGKILL);
    for (pid_t process : {server_, janitor_})
        while (process && waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
        }
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

std::optional<uint32_t> KleeServer::receive(Clock::time_point deadline) {
    pollfd watched[] = {{channel_, POLLIN, 0}, {messages_, POLLIN, 0}};
    while (wait_for(watched, deadline)) {
        if (watched[1].revents && !gather(messages_, printed_, kMostPrinted)) watched[1].fd = -1;
        if (uint32_t number = 0; watched[0].revents)
            return recv(channel_, &number, sizeof number, MSG_WAITALL) == sizeof number
                       ? std::optional(number)
                       : std::nullopt;
    }
    return std::nullopt;
}

// After a complaint, KLEE's files may describe the path.
void KleeServer::erase_files() const {
    std::error_code ignored;
    for (const auto &entry : std::filesystem::directory_iterator(folder_ + "/out", ignored))
        if (entry.is_regular_file(ignored)) std::filesystem::resize_file(entry, 0, ignored);
}

// Waits for that. False if the server is gone instead.
bool KleeServer::child_has_ended() {
    return !std::exchange(child_is_ending_, false) || receive(Clock::now() + kPatience) == 0u;
}

KleeAnswer KleeServer::ask(View request, Clock::duration budget) {
    if (!child_has_ended()) return {KleeAnswer::ServerDied};
    gather(messages_, printed_, 0);
    printed_.clear();
    Descriptor script(open((folder_ + kScript).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    checked(static_cast<int>(lseek(request_, 0, SEEK_SET)), "write a request");
    write_all(request_, request, "a request to KLEE");

    uint32_t go = 1;
    if (script < 0 || send(channel_, &go, sizeof go, MSG_NOSIGNAL) != sizeof go)
        return {KleeAnswer::ServerDied};
    std::optional<uint32_t> child = receive(Clock::now() + kPatience);
    if (child.value_or(0) == 0) return {KleeAnswer::ServerDied};
    KleeAnswer answer = await(script, static_cast<pid_t>(*child), budget);
    if (answer.kind == KleeAnswer::ServerDied) return answer;
    kill(static_cast<pid_t>(*child), SIGKILL);
    if (answer.kind == KleeAnswer::Script) return answer;
    if (!child_has_ended()) return {KleeAnswer::ServerDied};
    erase_files();
    return answer;
}

KleeAnswer KleeServer::await(int script, pid_t child, Clock::duration budget) {
    Clock::time_point deadline = Clock::now() + kPatience + 20 * budget;
    child_is_ending_ = true;
    Bytes text;
    pollfd watched[] = {{script, POLLIN, 0}, {messages_, POLLIN, 0}, {channel_, POLLIN, 0}};
    while (processor_time(child) < budget && Clock::now() < deadline) {
        wait_for(watched, Clock::now() + kBudgetCheckEvery);
        bool closed = watched[0].revents && !gather(script, text, kLargestScript);
        // Read after the script, so that nothing that KLEE said before it can be missed.
        gather(messages_, printed_, kMostPrinted);
        if (std::optional<View> line = first_complaint(printed_))
            return {KleeAnswer::Complaint, Bytes(*line)};
        if (closed && text.ends_with("(exit)\n")) return {KleeAnswer::Script, text};
        if (closed) return {KleeAnswer::Crashed};
        if (watched[2].revents) return {child_has_ended() ? KleeAnswer::Crashed : KleeAnswer::ServerDied};
    }
    return {KleeAnswer::TimedOut};
}

} // namespace opr
