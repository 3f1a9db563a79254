// The parts of C++'s library that its headers declare and leave to libstdc++.so. Here they become part of the
// pack, where they are checked and followed like the templates that call them.
//
// They are one unit because reading the standard headers takes most of the time to compile them.

// A pack keeps only the headers that a unit includes, and wrappers need this one.
#include "export.hpp"

// `run --sanitize` links the real library.
#ifndef OPR_SANITIZED
#include "allocation.hpp"
#include "errors.hpp"
#include "exceptions.hpp"
#include "hash_tables.hpp"
#include "lists.hpp"
#include "statics.hpp"
#include "trees.hpp"
#include "types.hpp"
#endif
