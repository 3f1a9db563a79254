#include "extension/link.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "mailbox/mailbox.h"

/* The enclave may be starting again, or waiting for a hung call before it changes its settings. */
#define GREETING_MILLISECONDS 30000
#define NAP_MILLISECONDS 100

char *opr_socket_path;

static int enclave = -1;
static opr_mailbox *mailbox;
static uint32 number;
static bool up;
static opr_patience patience;

bool opr_link_is_up(void) { return up; }

static void close_link(void) {
    if (mailbox) munmap(mailbox, sizeof *mailbox);
    if (enclave >= 0) {
        close(enclave);
        ReleaseExternalFD();
    }
    mailbox = NULL;
    enclave = -1;
    up = false;
}

pg_attribute_noreturn() static void unreachable(const char *why) {
    why = pstrdup(why);
    close_link();
    ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("cannot reach the enclave: %s", why),
            errhint("`opreplay db start DIR --key KEY` starts it."));
}

static void await_greeting(void) {
    for (int waited = 0; waited < GREETING_MILLISECONDS; waited += NAP_MILLISECONDS) {
        int events =
            WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                              enclave, NAP_MILLISECONDS, PG_WAIT_EXTENSION);
        if (events & WL_SOCKET_READABLE) return;
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    unreachable("it does not answer");
}

static void take_greeting(void) {
    opr_greeting greeting;
    struct iovec content = {&greeting, sizeof greeting};
    union {
        struct cmsghdr aligned;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    struct msghdr message = {
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (recvmsg(enclave, &message, MSG_CMSG_CLOEXEC) != sizeof greeting)
        unreachable("it closed the connection");
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        int memory;
        memcpy(&memory, CMSG_DATA(rights), sizeof memory);
        void *mapped = mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
        close(memory);
        mailbox = mapped == MAP_FAILED ? NULL : mapped;
    }
    if (greeting.version != OPR_MAILBOX_VERSION) unreachable("it is from another version of opreplay");
    if (greeting.paused)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the enclave takes no calls during maintenance"));
    if (!mailbox) unreachable("its memory cannot be mapped");
}

void opr_link_open(void) {
    close_link();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!opr_socket_path[0] ||
        strlcpy(address.sun_path, opr_socket_path, sizeof address.sun_path) >= sizeof address.sun_path)
        unreachable("opreplay.socket is not set, or is too long");
    enclave = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (enclave >= 0) ReserveExternalFD();
    if (enclave < 0 || connect(enclave, (struct sockaddr *)&address, sizeof address) != 0)
        unreachable(strerror(errno));
    await_greeting();
    take_greeting();
    number = 0;
    up = true;
}

static bool has_hung_up(void) {
    struct pollfd state = {enclave, POLLIN, 0};
    return poll(&state, 1, 0) > 0;
}

static bool await_reply(uint32 seen) {
    for (bool arrived = false; !arrived;) {
        CHECK_FOR_INTERRUPTS();
        if (__atomic_load_n(&mailbox->retired, __ATOMIC_ACQUIRE)) break;
        pgstat_report_wait_start(PG_WAIT_EXTENSION);
        arrived = opr_sleep(&mailbox->reply, seen, NAP_MILLISECONDS);
        pgstat_report_wait_end();
        if (!arrived && has_hung_up()) break;
    }
    return opr_arrived(&mailbox->reply, seen);
}

OprExchange opr_link_exchange(OprValue request, OprValue *reply) {
    if (request.size > OPR_LARGEST_MESSAGE)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a request to the enclave is too large"));
    uint32 seen = number++;
    up = false;
    opr_post(&mailbox->request, number, request.data, request.size);
    opr_notify(&mailbox->request);
    if (!opr_spin(&mailbox->reply, seen, &mailbox->request, &patience) && !await_reply(seen)) {
        OprExchange end = __atomic_load_n(&mailbox->retired, __ATOMIC_ACQUIRE) ? OPR_RETIRED : OPR_DIED;
        close_link();
        return end;
    }
    up = true;
    *reply = (OprValue){mailbox->reply.data, Min(mailbox->reply.size, OPR_LARGEST_MESSAGE)};
    opr_prepare_to_read(&mailbox->reply, reply->size);
    opr_prepare_to_post(&mailbox->request, request.size);
    return OPR_EXCHANGED;
}
