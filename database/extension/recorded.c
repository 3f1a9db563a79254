#include "extension/recorded.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

char *opr_index_folder;
opr_index opr_recorded;

static opr_region header;

static void map(const char *name, opr_region *region) {
    if (region->start) return;
    int file = open(psprintf("%s/%s", opr_index_folder, name), O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    void *start = file < 0 || fstat(file, &status) != 0
                      ? MAP_FAILED
                      : mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, file, 0);
    int error = errno;
    if (file >= 0) close(file);
    errno = error;
    if (start == MAP_FAILED)
        ereport(ERROR, errcode_for_file_access(), errmsg("cannot read \"%s\" of the replay index: %m", name),
                errhint("Leave maintenance mode, and enter it again."));
    *region = (opr_region){start, status.st_size};
}

static const opr_index_header *fields(void) { return (const opr_index_header *)header.start; }

void opr_open_index(void) {
    map("header", &header);
    if (fields()->format != OPR_INDEX_FORMAT)
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("the replay index is format %u; this build reads %d", fields()->format, OPR_INDEX_FORMAT));
    map("values", &opr_recorded.values);
    map("calls", &opr_recorded.calls);
    map("value_slots", &opr_recorded.value_slots);
    map("call_slots", &opr_recorded.call_slots);
}

bool opr_logs_were_pruned(void) { return fields()->pruned; }

uint32 opr_recorded_operator(const char *name) {
    const char *next = header.start + sizeof(opr_index_header);
    for (uint32 number = 0; next < header.start + header.size; number++, next += strlen(next) + 1)
        if (strcmp(next, name) == 0) return number;
    return OPR_UNRECORDED;
}

uint64 opr_recorded_value(OprValue value) {
    uint64 offset = opr_found(opr_find_value(&opr_recorded, value.data, value.size));
    return offset ? opr_representative(&opr_recorded, offset) : 0;
}
