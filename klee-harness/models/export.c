/* What the wrappers of `build --export` ask of the heap (see export/export.c). */
#include "objects.h"

void opr_model_op_export_keep(uint32_t site, opr_object *object, const void *pointer) {
    (void)site;
    (void)pointer;
    if (object->state == OPR_ALLOCATED) object->state = OPR_FIXED;
}

/* opr_leaked passes over a block that has no site. */
void opr_model_op_export_excuse(uint32_t site, opr_object *object, const void *pointer) {
    (void)site;
    (void)pointer;
    if (object->state == OPR_ALLOCATED) object->site = OPR_NO_SITE;
}
