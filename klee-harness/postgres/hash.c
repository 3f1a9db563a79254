/* The server's hash of bytes, a variant of Bob Jenkins's lookup3. Indexes and partitions store its values,
   so it is the same in every version. Three words take in twelve bytes at a time, and are stirred between. */
#include "server.h"

#include "common/hashfn.h"

enum { WORDS = 3, BLOCK = 4 * WORDS };

static uint32_t rotated(uint32_t word, unsigned bits) { return word << bits | word >> (32 - bits); }

static void stir(uint32_t *state) {
    static const uint8_t rotations[] = {4, 6, 8, 16, 19, 4};
    for (unsigned round = 0; round < lengthof(rotations); round++) {
        uint32_t *word = &state[round % WORDS], *previous = &state[(round + 2) % WORDS];
        *word = (*word - *previous) ^ rotated(*previous, rotations[round]);
        *previous += state[(round + 1) % WORDS];
    }
}

static void finish(uint32_t *state) {
    static const uint8_t rotations[] = {14, 11, 25, 16, 4, 14, 24};
    for (unsigned round = 0; round < lengthof(rotations); round++) {
        uint32_t *word = &state[(round + 2) % WORDS], previous = state[(round + 1) % WORDS];
        *word = (*word ^ previous) - rotated(previous, rotations[round]);
    }
}

static void add_byte(uint32_t *state, unsigned place, uint32_t byte) {
    state[place / 4] += byte << (8 * (place % 4));
}

uint64 hash_bytes_extended(const unsigned char *bytes, int size, uint64 seed) {
    uint32_t start = 0x9e3779b9 + (uint32_t)size + 3923095;
    uint32_t state[WORDS] = {start + (uint32_t)(seed >> 32), start + (uint32_t)seed, start};
    stir(state);
    /* A seed of zero is no seed. */
    for (unsigned i = 0; i < WORDS; i++) state[i] = (uint32_t)choose(seed == 0, start, state[i]);
    for (; size >= BLOCK; size -= BLOCK) {
        for (unsigned place = 0; place < BLOCK; place++) add_byte(state, place, *bytes++);
        stir(state);
    }
    /* The last block leaves out the lowest byte of its third word. */
    for (int place = 0; place < size; place++) add_byte(state, place + (place >= 8), *bytes++);
    finish(state);
    return (uint64)state[1] << 32 | state[2];
}

uint32 hash_bytes(const unsigned char *bytes, int size) {
    return (uint32)hash_bytes_extended(bytes, size, 0);
}

uint64 hash_bytes_uint32_extended(uint32 word, uint64 seed) {
    return hash_bytes_extended((const unsigned char *)&word, sizeof word, seed);
}

uint32 hash_bytes_uint32(uint32 word) { return (uint32)hash_bytes_uint32_extended(word, 0); }
