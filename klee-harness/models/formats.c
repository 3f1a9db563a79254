#include "formats.h"

opr_format opr_open_format(uint32_t site, const opr_object *object, const uint8_t *text) {
    return (opr_format){.site = site, .object = object, .text = opr_rest_of(site, object, text)};
}

static uint8_t next_byte(const opr_format *format) {
    if (format->at >= format->text.size) opr_fault(format->site, opr_blame(format->object, OPR_BAD_READ));
    opr_check_value_set(format->site, opr_is_unset(format->object, format->text.bytes + format->at));
    return format->text.bytes[format->at];
}

/* A byte is pinned once, however often it is looked at. */
uint8_t opr_peek(opr_format *format) {
    if (format->pinned_end != format->at + 1) {
        format->pinned = (uint8_t)opr_pin(format->site, next_byte(format));
        format->pinned_end = format->at + 1;
    }
    return format->pinned;
}

bool opr_accept(opr_format *format, uint8_t byte) {
    if (opr_peek(format) != byte) return false;
    format->at++;
    return true;
}

opr_span opr_read_literal(opr_format *format) {
    size_t start = format->at, length = 0;
    bool goes_on = true;
    for (size_t i = start; i < format->text.size && !opr_known(!goes_on); i++) {
        goes_on &= (format->text.bytes[i] != '%') & (format->text.bytes[i] != 0);
        length += goes_on;
    }
    format->at += opr_pin(format->site, length);
    return (opr_span){format->text.bytes + start, format->at - start};
}

uint64_t opr_read_count(opr_format *format) {
    uint64_t count = 0;
    for (uint8_t digit; (digit = (uint8_t)(opr_peek(format) - '0')) <= 9; format->at++)
        count = opr_least(count * 10 + digit, (uint64_t)INT32_MAX + 1);
    return count;
}

uint64_t opr_read_position(opr_format *format) {
    size_t start = format->at;
    uint64_t position = opr_read_count(format);
    if (position > 0 && opr_accept(format, '$')) return position;
    format->at = start;
    return 0;
}

opr_modifier opr_read_modifier(opr_format *format) {
    if (opr_accept(format, 'h')) return (opr_modifier){.integer_size = opr_accept(format, 'h') ? 1 : 2};
    if (opr_accept(format, 'l')) return (opr_modifier){8, true, opr_accept(format, 'l')};
    uint8_t letter = opr_peek(format);
    if (!opr_is_one_of(letter, "LqjzZt")) return (opr_modifier){.integer_size = 4};
    format->at++;
    bool is_long_double = opr_is_one_of(letter, "Lq");
    return (opr_modifier){8, !is_long_double, is_long_double};
}

bool opr_is_one_of(uint8_t letter, const char *letters) {
    while (*letters != 0 && *letters != letter) letters++;
    return *letters != 0;
}
