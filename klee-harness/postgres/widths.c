/* How many columns a character takes on a terminal. The tables are in the server's headers. */
#include "server.h"

#include "mb/pg_wchar.h"

struct mbinterval {
    unsigned int first, last;
};

#include "common/unicode_east_asian_fw_table.h"
#if PG_VERSION_NUM >= 160000
#include "common/unicode_nonspacing_table.h"
#else
#include "common/unicode_combining_table.h"
#define nonspacing combining
#endif

/* A binary search whose rounds depend only on the table's size. */
static bool is_listed(uint32_t code, const struct mbinterval *table, size_t count) {
    size_t at = 0;
    for (; count > 1; count -= count / 2) at += choose(table[at + count / 2].first <= code, count / 2, 0);
    return (table[at].first <= code) & (code <= table[at].last);
}

static int width_unless_control(uint32_t code, int width) {
    bool is_control = (code < 0x20) | (code - 0x7F <= 0x9F - 0x7F) | (code > 0x10FFFF);
    return (int)choose(is_control, choose(code == 0, 0, -1), width);
}

int pg_dsplen(const char *at) {
    if (op_pg_is_plain(at, 1)) return width_unless_control((uint8_t)*at, 1);
    uint32_t code = op_pg_code_point(at);
    bool is_wide = is_listed(code, east_asian_fw, lengthof(east_asian_fw));
    bool takes_no_room = is_listed(code, nonspacing, lengthof(nonspacing));
    return width_unless_control(code, (int)choose(takes_no_room, 0, 1 + is_wide));
}
