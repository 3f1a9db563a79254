// Makes the user's functions report their effects to notes.hpp.
//
//     7   range->last = larger(a, 3);        LINE 7, READ a, ARGUMENT x of larger, ARGUMENT y of larger,
//                                            ENTER larger ... LEAVE larger, READ range, WRITE range->last
//     8   strcpy(name, "ab");                LINE 8, two ARGUMENTs, LIBRARY_WRITE "ab\0", LIBRARY_RESULT
#pragma once

namespace llvm {
class Module;
}

namespace opr {

void watch_effects(llvm::Module &module);

} // namespace opr
