#include <math.h>

#include "operator.h"

/* Great-circle distance in kilometres between two points given in degrees. */
op_status geo_distance_km(double lat1, double lon1, double lat2, double lon2, double *out) {
    const double radians = M_PI / 180;
    if (!(fabs(lat1) <= 90 && fabs(lat2) <= 90 && fabs(lon1) <= 180 && fabs(lon2) <= 180))
        return OP_INVALID_ARGUMENT;
    double north = sin((lat2 - lat1) * radians / 2), east = sin((lon2 - lon1) * radians / 2);
    double h = pow(north, 2) + cos(lat1 * radians) * cos(lat2 * radians) * pow(east, 2);
    if (h > 1) h = 1;
    *out = 2 * 6371.0 * atan2(sqrt(h), sqrt(1 - h));
    return OP_OK;
}
