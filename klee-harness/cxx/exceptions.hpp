// Throwing and catching. The instrumenter turns unwinding into plain returns (instrumenter/unwinding.cpp),
// and the names that start with op_cxx_ are what the two agree on.
#pragma once

#include <bits/cxxabi_forced.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <typeinfo>

namespace {

// This stands right before the object that was thrown.
struct alignas(std::max_align_t) Thrown {
    const std::type_info *type;
    void (*destroy)(void *);
    void *as_caught;     // The base or the pointer that the matching handler is given.
    unsigned references; // One while it is in flight, one for each running handler and each exception_ptr.
    uint32_t site;       // Of the throw.

    static Thrown *before(void *object) { return static_cast<Thrown *>(object) - 1; }
    void *object() { return this + 1; }
    void release() {
        if (--references > 0) return;
        if (destroy != nullptr) destroy(object());
        std::free(this);
    }
};

struct RunningHandler {
    Thrown *thrown;
    RunningHandler *outer;
};

RunningHandler *innermost_handler;
int uncaught_count;

} // namespace

extern "C" {

// These two are models (models/cxx.c).
uint32_t op_cxx_current_site() noexcept;
[[noreturn]] void op_cxx_uncaught(uint32_t site) noexcept;

// Each type that the pack catches, and how many calls on the stack would catch it now. Null stands for `...`.
struct op_cxx_caught_type {
    const std::type_info *type;
    size_t waiting;
};
op_cxx_caught_type *op_cxx_caught_types;
size_t op_cxx_caught_type_count;

void *op_cxx_in_flight;

// Every call that can come here is followed by a test of op_cxx_in_flight, so this never seems to return.
// It is weak so that the compiler does not conclude from its body that it throws nothing.
[[gnu::weak]] void op_cxx_unwind(void *thrown) { op_cxx_in_flight = thrown; }

// Is called for each handler of a try block in turn, and gives the number of the first that matches, or 0.
int op_cxx_match(void *exception, const std::type_info *wanted, int number, int earlier_match) noexcept {
    if (earlier_match != 0) return earlier_match;
    auto *thrown = static_cast<Thrown *>(exception);
    thrown->as_caught = thrown->object();
    return wanted == nullptr || wanted->__do_catch(thrown->type, &thrown->as_caught, 0) ? number : 0;
}

} // extern "C"

namespace {

// With no handler waiting, the call ends here and now, so that a debugger finds the thrower's variables.
[[noreturn]] void start_flight(Thrown *thrown) {
    thrown->references++;
    uncaught_count++;
    for (size_t i = 0; i < op_cxx_caught_type_count; i++) {
        const op_cxx_caught_type &caught = op_cxx_caught_types[i];
        if (caught.waiting > 0 && op_cxx_match(thrown, caught.type, 1, 0)) op_cxx_unwind(thrown);
    }
    op_cxx_uncaught(thrown->site);
}

void *allocate_to_throw(size_t size) {
    void *block = std::malloc(size);
    if (block == nullptr) op_cxx_uncaught(op_cxx_current_site());
    return block;
}

} // namespace

namespace __cxxabiv1 {
extern "C" {

void *__cxa_allocate_exception(size_t size) noexcept {
    return static_cast<Thrown *>(allocate_to_throw(sizeof(Thrown) + size))->object();
}

void __cxa_free_exception(void *object) noexcept { std::free(Thrown::before(object)); }

__cxa_refcounted_exception *__cxa_init_primary_exception(void *object, std::type_info *type,
                                                         void (*destroy)(void *)) noexcept {
    *Thrown::before(object) = {type, destroy, object, 0, op_cxx_current_site()};
    return reinterpret_cast<__cxa_refcounted_exception *>(Thrown::before(object));
}

void __cxa_throw(void *object, std::type_info *type, void (*destroy)(void *)) {
    __cxa_init_primary_exception(object, type, destroy);
    start_flight(Thrown::before(object));
}

void __cxa_rethrow() {
    if (innermost_handler == nullptr) std::terminate();
    start_flight(innermost_handler->thrown);
}

void *__cxa_get_exception_ptr(void *exception) noexcept {
    return static_cast<Thrown *>(exception)->as_caught;
}

void *__cxa_begin_catch(void *exception) noexcept {
    auto *handler = static_cast<RunningHandler *>(allocate_to_throw(sizeof(RunningHandler)));
    *handler = {static_cast<Thrown *>(exception), innermost_handler};
    innermost_handler = handler;
    uncaught_count--;
    return handler->thrown->as_caught;
}

void __cxa_end_catch() {
    RunningHandler ended = *innermost_handler;
    std::free(innermost_handler);
    innermost_handler = ended.outer;
    ended.thrown->release();
}

void __cxa_pure_virtual() { std::abort(); }
void __cxa_deleted_virtual() { std::abort(); }

// Functions with handlers name this one, to read tables that a pack does not have.
void __gxx_personality_v0() {}

} // extern "C"

// The library's handlers name this class, which only the cancelling of a thread would throw.
__forced_unwind::~__forced_unwind() noexcept = default;

} // namespace __cxxabiv1

// An exception that meets `noexcept` is caught by code that calls this.
void std::terminate() noexcept {
    if (innermost_handler != nullptr) op_cxx_uncaught(innermost_handler->thrown->site);
    std::abort();
}

int std::uncaught_exceptions() noexcept { return uncaught_count; }
bool std::uncaught_exception() noexcept { return uncaught_count > 0; }

std::exception_ptr::exception_ptr(void *object) noexcept : _M_exception_object(object) { _M_addref(); }
void std::exception_ptr::_M_addref() noexcept { Thrown::before(_M_exception_object)->references++; }
void std::exception_ptr::_M_release() noexcept { Thrown::before(_M_exception_object)->release(); }

std::exception_ptr std::current_exception() noexcept {
    return innermost_handler != nullptr ? exception_ptr(innermost_handler->thrown->object())
                                        : exception_ptr();
}

void std::rethrow_exception(exception_ptr exception) {
    if (!exception) std::abort();
    start_flight(Thrown::before(exception._M_exception_object));
}

std::nested_exception::~nested_exception() noexcept = default;
