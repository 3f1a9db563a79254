/* <ctype.h> in the C locale, and abs. */
#include "objects.h"

#define UNUSED __attribute__((unused))

static bool within(int c, int first, int last) { return (c >= first) & (c <= last); }
static bool is_letter(int c) { return within(c | 0x20, 'a', 'z'); }

static bool is_letter_or_digit(int c) {
    bool letter = is_letter(c), digit = within(c, '0', '9');
    return letter | digit;
}

int opr_model_isalnum(UNUSED uint32_t site, int c) { return is_letter_or_digit(c); }
int opr_model_isalpha(UNUSED uint32_t site, int c) { return is_letter(c); }
int opr_model_isascii(UNUSED uint32_t site, int c) { return within(c, 0, 0x7F); }
int opr_model_isblank(UNUSED uint32_t site, int c) { return (c == ' ') | (c == '\t'); }
int opr_model_iscntrl(UNUSED uint32_t site, int c) { return within(c, 0, 0x1F) | (c == 0x7F); }
int opr_model_isdigit(UNUSED uint32_t site, int c) { return within(c, '0', '9'); }
int opr_model_isgraph(UNUSED uint32_t site, int c) { return within(c, '!', '~'); }
int opr_model_islower(UNUSED uint32_t site, int c) { return within(c, 'a', 'z'); }
int opr_model_isprint(UNUSED uint32_t site, int c) { return within(c, ' ', '~'); }
int opr_model_ispunct(uint32_t site, int c) { return opr_model_isgraph(site, c) & !is_letter_or_digit(c); }
int opr_model_isspace(UNUSED uint32_t site, int c) { return (c == ' ') | within(c, '\t', '\r'); }
int opr_model_isupper(UNUSED uint32_t site, int c) { return within(c, 'A', 'Z'); }
int opr_model_isxdigit(uint32_t site, int c) {
    return opr_model_isdigit(site, c) | within(c | 0x20, 'a', 'f');
}
int opr_model_tolower(UNUSED uint32_t site, int c) { return c | within(c, 'A', 'Z') << 5; }
int opr_model_toupper(UNUSED uint32_t site, int c) { return c & ~(within(c, 'a', 'z') << 5); }

long opr_model_labs(uint32_t site, long value) {
    opr_check(site, value != INT64_MIN, OPR_SIGNED_OVERFLOW);
    return opr_select(value < 0, -value, value);
}

long long opr_model_llabs(uint32_t site, long long value) { return opr_model_labs(site, value); }

int opr_model_abs(uint32_t site, int value) {
    opr_check(site, value != INT32_MIN, OPR_SIGNED_OVERFLOW);
    return (int)opr_select(value < 0, -value, value);
}
