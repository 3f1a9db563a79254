/* What the wrappers of `build --export` ask of the heap (see export/export.c). */
#include "objects.h"

void opr_model_op_export_keep(uint32_t site, opr_object *object, const void *pointer) {
    (void)site;
    (void)pointer;
    if (object->state == OPR_ALLOCATED) object->state = OPR_FIXED;
}
