/* Plain functions in the styles of real libraries, for test_export.py. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char byte;
typedef const char *name_t;
typedef enum { DOWN, UP } direction;

static inline long scaled(const unsigned short n, direction way, float by) {
    return (long)(way == UP ? (float)n * by : (float)n / by);
}

bool is_short(name_t name) { return strlen(name) < 4; }

unsigned checksum(const void *data, size_t size) {
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const byte *)data)[i];
    return sum;
}

int last_byte(const byte *data, uint8_t len, int beyond) { return data[len - 1 + beyond]; }

int after_end(const char *text, int beyond) { return text[strlen(text) + (size_t)beyond]; }

char *shout(const char *word) {
    if (*word == 0) return NULL;
    char *loud = strdup(word);
    for (char *at = loud; *at; at++) *at = (char)toupper(*at);
    return loud;
}

char *shout_and_leak(const char *word) { return shout(strdup(word)); }

int remember(const char *word) {
    static char *last;
    free(last);
    last = strdup(word);
    return last[0];
}

const char *sign_name(int n) { return n < 0 ? "minus" : "plus"; }

char *initial(const char *word) {
    static char kept[2];
    kept[0] = word[0];
    return kept;
}

char *skip_spaces(char *text) {
    while (*text == ' ') text++;
    return text;
}

char *dangling(const char *word) {
    char *copy = strdup(word);
    free(copy);
    return copy;
}

void blank_digits(char *text) {
    for (; *text; text++)
        if (isdigit(*text)) *text = '#';
}

byte *doubled(const byte *source, size_t len, size_t *out_len) {
    byte *both = malloc(2 * len);
    memcpy(both, source, len);
    memcpy(both + len, source, len);
    *out_len = 2 * len;
    return both;
}

size_t reversed(const char *source, size_t len, char *out, size_t capacity) {
    if (len == 0 || len > capacity) return (size_t)-1;
    for (size_t i = 0; i < len; i++) out[i] = source[len - 1 - i];
    return len;
}

bool digit_of(const char *text, int *value) {
    *value = text[0] - '0';
    return isdigit(text[0]);
}

int repeat(const char *word, int n, char **result, int *error_at) {
    if (error_at) *error_at = 0;
    if (n < 0 || n > 3) return 1;
    *result = calloc(3 * strlen(word) + 1, 1);
    while (n--) strcat(*result, word);
    return 0;
}

void append(char *left, uint32_t *left_size, const char *right, uint32_t right_size) {
    memcpy(left + *left_size, right, right_size);
    *left_size += right_size;
}

int calculate(int how, int a, int b) { return how == 1 ? a + b : a - b; }
