/* The shared memory between one PostgreSQL backend and its worker in the enclave, for C and C++.

   The backend connects to the enclave's socket and gets an opr_greeting with the memory's descriptor. From
   then on the socket only shows that the other side lives. The backend posts a request, the worker posts
   the reply with the same number, and each waits for the other by spinning, without a system call. A side
   that has spun in vain sleeps on a futex.

   The backend may write anything here at any time. The worker copies a request before it looks at it, and
   lets nothing else that it reads here decide more than how long it spins. */
#ifndef OPR_MAILBOX_H
#define OPR_MAILBOX_H

#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OPR_MAILBOX_VERSION 3
#define OPR_LARGEST_MESSAGE (9u << 20)
#define OPR_LARGEST_BATCH 256 /* calls in one request */
#define OPR_BATCH_BYTES 65536 /* of results, after which OPR_ASK_CALLS stops */
#define OPR_NONCE_SIZE 32
#define OPR_TICKET_SIZE 36 /* without its scope */

/* A request is one of these bytes and a body. An operator is 4 bytes; a value is a 4-byte size and bytes. */
enum opr_request {
    OPR_ASK_CHALLENGE = 'h', /* the client's nonce -> the enclave's nonce, the pack's digest, a proof */
    OPR_ASK_PROOF = 'p',     /* the client's proof and scope -> a ticket, which ends in that scope */
    OPR_ASK_RESUME = 't',    /* a ticket: for a parallel worker, or after a reconnection */
    OPR_ASK_OPERATOR = 'o',  /* a name -> an operator, valid for this connection */
    OPR_ASK_QUERY = 'q',     /* the text of the statement that makes the calls from now on */
    OPR_ASK_CALL = 'c',      /* an operator and its values -> a ciphertext, if the result is encrypted */
    OPR_ASK_CALLS = 'b',     /* an operator and the values of several calls -> opr_items for the first few */
    OPR_ASK_FOLD = 'f',      /* an operator, a total and further values -> the new total */
    OPR_ASK_COUNT = 'n',     /* a fold's 8-byte count and its total -> the encrypted count */
    OPR_ASK_ENCRYPT = 'e',   /* an opr_plain_head, a label as a value, and a plain value -> its ciphertext */
};

/* The log keeps the two numbers for a clone, unless they are zero. See extension/encrypt.c. */
typedef struct {
    uint64_t digest;
    uint32_t reading;
    uint32_t type;
} opr_plain_head;

/* Unless it is OPR_DONE, a message follows the reply. */
enum opr_verdict { OPR_DONE, OPR_NOT_AUTHENTICATED, OPR_BAD_REQUEST, OPR_CANNOT_RECORD, OPR_OUT_OF_SCOPE };

typedef struct {
    uint8_t verdict, status, fault;
    int8_t plain;
    uint32_t hash;
} opr_reply;

/* The result's ciphertext follows it. */
typedef struct {
    opr_reply head;
    uint32_t size;
} opr_item;

typedef struct {
    uint32_t version;
    uint32_t paused; /* If so, no descriptor comes with it. */
} opr_greeting;

/* One direction. A short message shares its cache line with its number. */
typedef struct {
    uint32_t number, size;
    char data[OPR_LARGEST_MESSAGE];
    /* These belong to the reader, and change seldom. */
    __attribute__((aligned(128))) uint32_t asleep;
    int32_t cpu;
} opr_tray;

typedef struct {
    opr_tray request, reply;
    /* The enclave ended the worker between two requests, so the last one may be sent again elsewhere. */
    uint32_t retired;
} opr_mailbox;

/* How long one side spins. It is private to that side; start it at zero. */
typedef struct {
    uint32_t halvings, sleeps;
} opr_patience;

/* For a few kilobytes memcpy uses `rep movsb`, which takes several times as long on another CPU's cache
 * lines. */
static inline void opr_copy(char *to, const char *from, uint32_t size) {
    uint32_t at = 0;
    for (; size - at > 128; at += 64) {
        memcpy(to + at, from + at, 64);
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* Or the compiler would make one memcpy of it again. */
    }
    memcpy(to + at, from + at, size - at);
}

static inline void opr_post(opr_tray *tray, uint32_t number, const char *data, uint32_t size) {
    /* The reader spins on the first line, so write that last and at once. */
    const uint32_t first = 64 - 2 * sizeof(uint32_t);
    if (size > first) opr_copy(tray->data + first, data + first, size - first);
    memcpy(tray->data, data, size > first ? first : size);
    tray->size = size;
    __atomic_store_n(&tray->number, number, __ATOMIC_RELEASE);
}

/* Copying a message moves its cache lines between the CPUs one after another. These two ask for many at once:
   for a message that has arrived, and for one that will soon be posted. The first line is being spun on. */
#define OPR_PREFETCHED 16384

static inline void opr_prepare_to_read(const opr_tray *tray, uint32_t size) {
    for (uint32_t at = 64; at < size + 8 && at < OPR_PREFETCHED; at += 64)
        __builtin_prefetch((char *)tray + at);
}

static inline void opr_prepare_to_post(opr_tray *tray, uint32_t size) {
    for (uint32_t at = 64; at < size + 8 && at < OPR_PREFETCHED; at += 64) {
#if defined(__x86_64__) /* Without -mprfchw, the built-in only reads. */
        __asm__ volatile("prefetchw %0" : : "m"(((char *)tray)[at]));
#else
        __builtin_prefetch((char *)tray + at, 1);
#endif
    }
}

static inline void opr_wake(opr_tray *tray) { syscall(SYS_futex, &tray->number, FUTEX_WAKE, 1, 0, 0, 0); }

/* Misses a reader that is just falling asleep, but does not wait for the message to reach the other CPU. */
static inline void opr_nudge(opr_tray *tray) {
    if (__atomic_load_n(&tray->asleep, __ATOMIC_RELAXED)) opr_wake(tray);
}

/* Must follow opr_post, before the writer waits for anything. */
static inline void opr_notify(opr_tray *tray) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    opr_nudge(tray);
}

static inline bool opr_arrived(const opr_tray *tray, uint32_t seen) {
    return __atomic_load_n(&tray->number, __ATOMIC_ACQUIRE) != seen;
}

/* Spins until a message other than `seen` arrives, or it seems better to sleep. Spinning pays only while
   both sides have a CPU, so each failure halves the next attempt.

   A virtual CPU can take longer to wake than any attempt lasts, and two sides would then put each other to
   sleep after every message. So a full attempt also waits for the other side to wake, and one is made now and
   then even after failures. */
static inline bool opr_spin(opr_tray *tray, uint32_t seen, const opr_tray *other, opr_patience *patience) {
    const uint32_t longest = 4096, most_halvings = 5, retry_every = 32;
    int32_t cpu = sched_getcpu();
    if (tray->cpu != cpu) __atomic_store_n(&tray->cpu, cpu, __ATOMIC_RELAXED);
    if (__atomic_load_n(&other->cpu, __ATOMIC_RELAXED) == cpu) return opr_arrived(tray, seen);
    uint32_t for_waking = patience->halvings == 0 ? 16 * longest : 0;
    for (uint32_t left = longest >> patience->halvings; left > 0;) {
        if (opr_arrived(tray, seen)) {
            patience->halvings = 0;
            return true;
        }
        if (for_waking > 0 && __atomic_load_n(&other->asleep, __ATOMIC_RELAXED))
            for_waking--;
        else
            left--;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
    }
    if (patience->halvings < most_halvings)
        patience->halvings++;
    else if (++patience->sleeps % retry_every == 0)
        patience->halvings = 0;
    return false;
}

/* Returns on a message, a signal or opr_wake, or after less than a second. */
static inline bool opr_sleep(opr_tray *tray, uint32_t seen, long milliseconds) {
    struct timespec longest = {0, milliseconds * 1000000};
    __atomic_store_n(&tray->asleep, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &tray->number, FUTEX_WAIT, seen, &longest, 0, 0);
    __atomic_store_n(&tray->asleep, 0, __ATOMIC_RELAXED);
    return opr_arrived(tray, seen);
}

#endif
