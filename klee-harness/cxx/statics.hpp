// Variables with static storage, in a program that has one thread and never exits.
#pragma once

#include <ios>

extern "C" {

// The first byte of a guard says whether its function's static variable has been initialized.
int __cxa_guard_acquire(const char *guard) { return *guard == 0; }
void __cxa_guard_release(char *guard) { *guard = 1; }
void __cxa_guard_abort(char *) {}

// shared_ptr reads this to choose between atomic and plain counting.
char __libc_single_threaded = 1;
}

// Merely including <iostream> makes one of these, to set up streams that an operator cannot use.
std::ios_base::Init::Init() = default;
std::ios_base::Init::~Init() = default;
