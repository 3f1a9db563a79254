"""An operator that goes wrong in the way that its argument names."""

OVERFLOW, LEAK, LOOP, SIGNAL, EXIT, KILL, BLOCK, BLOCK_DEAF = range(1, 9)

MISBEHAVE = """
#include <signal.h>
#include <unistd.h>
op_status misbehave(int32_t how, int32_t *out) {
    sigset_t all;
    switch (how) {
    case 1: return OP_OVERFLOW;
    case 2: *(char *)malloc(8) = 1; break;
    case 3: for (volatile int forever = 1; forever;) {} break;
    case 4: raise(SIGSEGV); break;
    case 5: _exit(0);
    case 6: raise(SIGKILL); break;
    case 7: for (;;) pause();
    case 8: sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); pause(); break;
    }
    *out = how;
    return OP_OK;
}
"""
