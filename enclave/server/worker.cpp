#include "server/worker.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "server/responder.hpp"

namespace opr {
namespace {

// An idle worker wakes this often, to seal calls that have waited. opr_sleep takes less than a second.
constexpr long kLongestSleepMilliseconds = 999;

template <class T> T *map_shared(int descriptor) {
    int flags = MAP_SHARED | (descriptor < 0 ? MAP_ANONYMOUS : 0);
    void *memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (memory == MAP_FAILED) throw CheckFailed(std::string("cannot map memory: ") + std::strerror(errno));
    return static_cast<T *>(memory);
}

// A worker must not keep the channel, the listener or other backends' sockets open.
void close_all_but(const std::set<int> &kept) {
    int first = STDERR_FILENO + 1;
    for (int descriptor : kept) {
        while (first < descriptor) close(first++);
        first = descriptor + 1;
    }
    closefrom(first);
}

} // namespace

template <class T> void Worker::Unmap::operator()(T *memory) const { munmap(memory, sizeof(T)); }

void greet(const File &socket, const File *mailbox) {
    opr_greeting greeting{OPR_MAILBOX_VERSION, mailbox == nullptr};
    iovec content{&greeting, sizeof greeting};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{};
    message.msg_iov = &content;
    message.msg_iovlen = 1;
    if (mailbox) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof(int));
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        int descriptor = mailbox->descriptor();
        std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    }
    // If the backend has gone, its socket says so.
    sendmsg(socket.descriptor(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

Worker::Worker(Enclave &enclave, File socket, bool recording)
    : socket_(std::move(socket)),
      journal_(recording ? enclave.spool.new_journal_name(enclave.pack.digest()) : "") {
    ucred peer{};
    socklen_t size = sizeof peer;
    File memory(memfd_create("opreplay-mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING), "a mailbox");
    memory.resize(sizeof(opr_mailbox));
    // The size is sealed, because an access to memory that the backend had shrunk would crash the worker.
    if (fcntl(memory.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        getsockopt(socket_.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        throw CheckFailed(std::string("cannot set up a mailbox: ") + std::strerror(errno));
    mailbox_.reset(map_shared<opr_mailbox>(memory.descriptor()));
    orders_.reset(map_shared<Orders>(-1));
    child_.emplace(enclave.patience, [&] { serve(enclave, peer.pid); });
    madvise(mailbox_.get(), sizeof(opr_mailbox), MADV_DONTFORK);
    madvise(orders_.get(), sizeof(Orders), MADV_DONTFORK);
    greet(socket_, &memory);
}

Worker::~Worker() {
    __atomic_store_n(&mailbox_->retired, retired(), __ATOMIC_SEQ_CST);
    shutdown(socket_.descriptor(), SHUT_RDWR);
    opr_wake(&mailbox_->reply);
}

void Worker::dismiss() {
    orders_->leave = true;
    opr_wake(&mailbox_->request);
}

bool Worker::watch() {
    child_->watch(orders_->running);
    return child_->has_ended();
}

void Worker::serve(Enclave &enclave, pid_t backend) {
    close_all_but(enclave.spool.descriptors());
    Evaluator evaluator(enclave.pack, enclave.key);
    Doorkeeper door(enclave.key, enclave.pack.digest(), enclave.run, backend);
    Responder responder(evaluator, door, enclave.spool, journal_, orders_->running);
    opr_tray &requests = mailbox_->request, &replies = mailbox_->reply;
    // Its pages are touched only when a request is that large.
    auto request = std::make_unique_for_overwrite<char[]>(OPR_LARGEST_MESSAGE);
    opr_patience patience{};
    uint32_t seen = 0;
    View reply;
    while (!orders_->leave.load(std::memory_order_relaxed)) {
        if (!opr_spin(&requests, seen, &replies, &patience)) {
            while (!opr_arrived(&requests, seen) && responder.work()) continue;
            responder.rest();
            if (!opr_sleep(&requests, seen, kLongestSleepMilliseconds)) continue;
        }
        seen = __atomic_load_n(&requests.number, __ATOMIC_ACQUIRE);
        uint32_t size = std::min(__atomic_load_n(&requests.size, __ATOMIC_RELAXED), OPR_LARGEST_MESSAGE);
        opr_prepare_to_read(&requests, size);
        opr_copy(request.get(), requests.data, size);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        opr_prepare_to_post(&replies, static_cast<uint32_t>(reply.size()));
        reply = responder.answer({request.get(), size});
        opr_post(&replies, seen, reply.data(), static_cast<uint32_t>(reply.size()));
        opr_nudge(&replies);
        while (responder.work() && !opr_arrived(&requests, seen)) continue;
        if (!opr_arrived(&requests, seen)) opr_notify(&replies);
    }
    orders_->left = true;
}

} // namespace opr
