// The built-ins that record the encryption of a plain value. docs/formats.md says what their words are.
#pragma once

#include "common/wire.hpp"

namespace opr {

constexpr View kEncryptBuiltin = "opreplay.encrypt", kDigestBuiltin = "opreplay.digest",
               kClockBuiltin = "opreplay.clock";

} // namespace opr
