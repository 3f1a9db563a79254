/* StringInfo, psprintf, and what a type's send function writes with. A buffer starts as large as the
   server's and doubles, so its size on the path says little about its content. */
#include "server.h"

#include "lib/stringinfo.h"
#include "libpq/pqformat.h"
#include "utils/memutils.h"

enum { FIRST_BUFFER = 1024, FIRST_PRINTED = 128 };

static void start(StringInfo buffer, int room) {
    *buffer = (StringInfoData){.data = palloc(room), .maxlen = room};
    buffer->data[0] = 0;
}

void initStringInfo(StringInfo buffer) { start(buffer, FIRST_BUFFER); }

StringInfo makeStringInfo(void) {
    StringInfo buffer = palloc(sizeof *buffer);
    initStringInfo(buffer);
    return buffer;
}

void resetStringInfo(StringInfo buffer) {
    buffer->len = buffer->cursor = 0;
    buffer->data[0] = 0;
}

/* Makes room for this many more bytes, and a NUL. */
void enlargeStringInfo(StringInfo buffer, int more) {
    if (more < 0) op_pg_fail("XX000");
    Size end = (Size)buffer->len + (Size)more;
    if (end >= MaxAllocSize) op_pg_fail("54000");
    if (end < (Size)buffer->maxlen) return;
    Size room = 2 * (Size)buffer->maxlen;
    while (end >= room) room *= 2;
    buffer->maxlen = (int)Min(room, MaxAllocSize);
    buffer->data = repalloc(buffer->data, buffer->maxlen);
}

/* Returns where the new bytes go. */
static char *extend(StringInfo buffer, int size) {
    enlargeStringInfo(buffer, size);
    buffer->len += size;
    buffer->data[buffer->len] = 0;
    return buffer->data + buffer->len - size;
}

#if PG_VERSION_NUM >= 160000
typedef const void *any_bytes;
#else
typedef const char *any_bytes;
#endif

void appendBinaryStringInfo(StringInfo buffer, any_bytes bytes, int size) {
    memcpy(extend(buffer, size), bytes, size);
}

void appendBinaryStringInfoNT(StringInfo buffer, any_bytes bytes, int size) {
    appendBinaryStringInfo(buffer, bytes, size);
}

void appendStringInfoString(StringInfo buffer, const char *string) {
    appendBinaryStringInfo(buffer, string, (int)strlen(string));
}

void appendStringInfoChar(StringInfo buffer, char c) { *extend(buffer, 1) = c; }

void appendStringInfoSpaces(StringInfo buffer, int count) {
    count = (int)larger(count, 0);
    memset(extend(buffer, count), ' ', count);
}

static void append_printed(StringInfo buffer, const char *format, va_list values) {
    va_list again;
    va_copy(again, values);
    int room = buffer->maxlen - buffer->len;
    int size = vsnprintf(buffer->data + buffer->len, room, format, values);
    if ((size < 0) | (size >= room)) {
        enlargeStringInfo(buffer, size);
        vsnprintf(buffer->data + buffer->len, buffer->maxlen - buffer->len, format, again);
    }
    buffer->len += size;
    va_end(again);
}

void appendStringInfo(StringInfo buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    append_printed(buffer, format, values);
    va_end(values);
}

char *psprintf(const char *format, ...) {
    StringInfoData buffer;
    start(&buffer, FIRST_PRINTED);
    va_list values;
    va_start(values, format);
    append_printed(&buffer, format, values);
    va_end(values);
    return buffer.data;
}

/* The buffer becomes a bytea, so it starts with room for that one's header. */
void pq_begintypsend(StringInfo buffer) {
    initStringInfo(buffer);
    memset(extend(buffer, VARHDRSZ), 0, VARHDRSZ);
}

bytea *pq_endtypsend(StringInfo buffer) {
    SET_VARSIZE(buffer->data, buffer->len);
    return (bytea *)buffer->data;
}

void pq_sendbytes(StringInfo buffer, any_bytes bytes, int size) {
    appendBinaryStringInfo(buffer, bytes, size);
}
void pq_sendtext(StringInfo buffer, const char *bytes, int size) {
    appendBinaryStringInfo(buffer, bytes, size);
}

void pq_sendstring(StringInfo buffer, const char *string) {
    appendBinaryStringInfo(buffer, string, (int)strlen(string) + 1);
}

void pq_sendfloat4(StringInfo buffer, float4 value) { pq_sendint32(buffer, (uint32)Float4GetDatum(value)); }
void pq_sendfloat8(StringInfo buffer, float8 value) { pq_sendint64(buffer, Float8GetDatum(value)); }
