#include "output.h"

static uint64_t offset_of(const opr_output *output) { return (uintptr_t)output->to - output->object->base; }

opr_output opr_open_output(uint32_t site, const opr_object *object, uint8_t *to, uint64_t limit) {
    opr_output output = {.site = site, .object = object, .to = to, .limit = limit, .clear = UINT64_MAX};
    output.is_written = opr_branch(site, limit > 0);
    if (!output.is_written) return output;
    opr_check_write(site, object, to, 1);
    output.last = opr_least(limit, object->writable - offset_of(&output)) - 1;
    return output;
}

void opr_note_source(opr_output *output, const opr_object *object, const void *at, uint64_t size) {
    if (!output->is_written || object != output->object) return;
    uint64_t target = offset_of(output), source = (uintptr_t)at - object->base;
    bool is_in_reach = (size != 0) & (source + size > target);
    uint64_t distance = opr_greatest(source, target) - target;
    output->clear = opr_choose(is_in_reach, opr_least(distance, output->clear), output->clear);
}

static uint8_t byte_at(const opr_field *field, uint64_t at) {
    uint64_t byte = '0', in_body = at - field->body_start, in_prefix = at - field->start;
    bool is_body = in_body < field->body_size;
    if (field->body_size > 0) {
        uint64_t index = opr_choose(is_body, in_body, 0) * (field->is_wide ? sizeof(wchar_t) : 1);
        byte = opr_choose(is_body, field->body[index], byte);
    }
    for (uint64_t i = 0; i < sizeof field->prefix && !opr_known(i >= field->prefix_size); i++)
        byte = opr_choose((in_prefix == i) & (i < field->prefix_size), field->prefix[i], byte);
    return (uint8_t)opr_choose((at < field->start) | (at >= field->end), ' ', byte);
}

/* Whether an engine knows this place, and that it is inside the object. Knowing its lowest bit is taken for
   knowing it, since a wrong guess costs only time. */
static bool is_known_place(const opr_object *object, uint64_t offset) {
    return opr_known(offset < object->writable) && (opr_known(offset % 2 == 0) || opr_known(offset % 2 == 1));
}

/* Each field is written with a NUL after it, which the next one replaces. */
static void write_field(opr_output *output, const opr_field *field, uint64_t start) {
    const opr_object *object = output->object;
    uint64_t offset = offset_of(output), end = opr_least(start + field->size, output->last);
    opr_wrote(offset + end + 1);
    for (uint64_t i = 0; i <= field->most && i < object->writable && !opr_known(start + i > end); i++) {
        uint64_t at = start + i, byte = opr_choose(at < end, byte_at(field, i), 0);
        if (is_known_place(object, offset + at))
            output->to[at] = (uint8_t)opr_choose(at <= end, byte, output->to[at]);
        else /* A round too many writes the NUL again. */
            output->to[opr_least(at, end)] = (uint8_t)byte;
    }
    output->is_terminated = true;
}

void opr_append(opr_output *output, const opr_field *field) {
    if (output->is_written && field->most > 0) write_field(output, field, output->length);
    output->length += field->size;
}

void opr_close_output(opr_output *output) {
    if (!output->is_written) return;
    /* Only now, because real code appends with sprintf(text, "%s...", text). */
    if (!output->is_terminated) *output->to = 0;
    /* In two parts, so that with a limit that fits, an engine sees that the length does not matter. */
    uint64_t room = output->object->writable - offset_of(output);
    opr_check(output->site, (output->limit <= room) | (output->length < room), OPR_BAD_WRITE);
    uint64_t written = opr_least(output->length + 1, output->limit);
    opr_note_written(output->object, output->to, written);
    if (!opr_known(output->clear == UINT64_MAX))
        opr_notice(output->site, OPR_OVERLAPPING_COPY, written > output->clear);
}
