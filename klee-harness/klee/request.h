/* What the engine and the harness inside KLEE say to each other. Both are always from one build.

   On OPR_KLEE_CHANNEL, a socket, every message is a uint32_t. The harness sends OPR_KLEE_VERSION once. Then,
   for each number that it receives, it forks, sends the child's process id, and sends 0 when the child has
   ended. The child reads its request from the file OPR_KLEE_REQUEST. */
#ifndef OPR_KLEE_REQUEST_H
#define OPR_KLEE_REQUEST_H

#include "runtime/abi.h"

enum { OPR_KLEE_VERSION = 1, OPR_KLEE_CHANNEL = 0, OPR_KLEE_REQUEST = 3 };

/* A condition is assumed as `condition || marker > tag`. A decision's tag is OPR_KLEE_SITES plus its site. */
enum { OPR_KLEE_RESULT = 1, OPR_KLEE_SITES = 2, OPR_KLEE_LAST_TAG = 0x70000000 };

#define OPR_KLEE_CONTRADICTION "opreplay contradiction"
#define OPR_KLEE_MERGED_ROUND "opreplay merged round"

/* After this come the pins as uint64_t, the path's bits, and two bytes for each byte of the arguments:
   whether it is the next byte of the symbolic array "input", and its value if not. */
typedef struct {
    uint64_t size; /* of what comes after */
    uint64_t decisions, pins;
    uint32_t op, arity;
    uint32_t sizes[OPR_MAX_ARGUMENTS];
    uint32_t texts;       /* a bit for each argument that is one */
    uint32_t inputs;      /* symbolic bytes */
    uint32_t result_size; /* bytes to report from the result's slot; 0 for none */
    uint32_t buffer_size; /* how much of a text result's buffer exists; 0 for another type */
    uint32_t fault, is_cut_off;
} opr_klee_request;

#endif
