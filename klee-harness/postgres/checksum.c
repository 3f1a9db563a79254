/* The table behind the macros of CRC-32. A CRC is linear, so an entry is the sum of those of its bits. */
#include "server.h"

#include "utils/pg_crc.h"

#define PART(byte, bit, entry) (((byte) >> (bit)&1) * entry##u)
#define ENTRY(n)                                                                                             \
    (PART(n, 0, 0x77073096) ^ PART(n, 1, 0xEE0E612C) ^ PART(n, 2, 0x076DC419) ^ PART(n, 3, 0x0EDB8832) ^     \
     PART(n, 4, 0x1DB71064) ^ PART(n, 5, 0x3B6E20C8) ^ PART(n, 6, 0x76DC4190) ^ PART(n, 7, 0xEDB88320))
#define FOUR(n) ENTRY(n), ENTRY(n + 1), ENTRY(n + 2), ENTRY(n + 3)
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 16), SIXTEEN(n + 32), SIXTEEN(n + 48)

const uint32 pg_crc32_table[256] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};
