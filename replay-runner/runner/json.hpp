// Spells values byte for byte as json.dumps(opreplay_runtime.values.decode(...)) does. The output is ASCII,
// so it is safe on a terminal. A JSON library would spell floats and spaces otherwise, and would build a
// tree for each of millions of lines.
#pragma once

#include "common/value.hpp"

namespace opr::json {

// Bytes that are not UTF-8 become U+FFFD.
void append_string(Bytes &out, View text);
void append_value(Bytes &out, Type type, View encoded);
void append_number(Bytes &out, uint64_t number);

} // namespace opr::json
