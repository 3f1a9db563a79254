// Small helpers for calling OpenSSL.
#pragma once

#include "common/wire.hpp"

namespace opr {

inline const unsigned char *octets(View data) { return reinterpret_cast<const unsigned char *>(data.data()); }
inline unsigned char *octets(char *data) { return reinterpret_cast<unsigned char *>(data); }

inline void require_openssl(bool succeeded) {
    if (!succeeded) throw CheckFailed("OpenSSL failed, perhaps for lack of memory");
}

} // namespace opr
