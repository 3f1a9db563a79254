// The standard exception classes, and the functions through which the library's templates throw them.
#pragma once

#include <cstdarg>
#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

// The copies of an exception share its message, whose text follows this header.
struct Message {
    static constexpr unsigned kMostArguments = 4;

    unsigned references = 1, argument_count = 0;
    // The library's own messages quote an index and a size. Writing out a number takes decisions that would
    // reveal its magnitude, so the text stays a format until what() is called.
    size_t arguments[kMostArguments] = {};
    std::string filled_in;

    static Message &before(const char *text) {
        return reinterpret_cast<Message *>(const_cast<char *>(text))[-1];
    }

    static const char *readable(const char *text) {
        Message &message = before(text);
        if (message.argument_count == 0) return text;
        if (message.filled_in.empty()) message.fill_in(text);
        return message.filled_in.c_str();
    }

    // The formats have only %s and %zu.
    void fill_in(const char *format) {
        for (unsigned i = 0; i < argument_count; i++) {
            const char *mark = std::strchr(format, '%');
            bool is_text = mark[1] == 's';
            filled_in.append(format, mark);
            filled_in +=
                is_text ? reinterpret_cast<const char *>(arguments[i]) : std::to_string(arguments[i]);
            format = mark + std::strlen(is_text ? "%s" : "%zu");
        }
        filled_in += format;
    }
};

} // namespace

namespace std {

__cow_string::__cow_string(const char *text, size_t size) {
    auto *copy = reinterpret_cast<char *>(new (::operator new(sizeof(Message) + size + 1)) Message + 1);
    memcpy(copy, text, size);
    copy[size] = '\0';
    _M_p = copy;
}

__cow_string::__cow_string(const __cow_string &other) noexcept : _M_p(other._M_p) {
    Message::before(_M_p).references++;
}

__cow_string &__cow_string::operator=(const __cow_string &other) noexcept {
    __cow_string copy(other);
    swap(_M_p, copy._M_p);
    return *this;
}

__cow_string::~__cow_string() {
    Message &message = Message::before(_M_p);
    if (--message.references == 0) delete &message;
}

#define OP_ERROR_WITH_MESSAGE(name)                                                                          \
    name::name(const string &text) : _M_msg(text.data(), text.size()) {}                                     \
    name::name(const char *text) : _M_msg(text, strlen(text)) {}                                             \
    name::name(const name &) noexcept = default;                                                             \
    name::name(name &&other) noexcept : name(other) {}                                                       \
    name &name::operator=(const name &) noexcept = default;                                                  \
    name &name::operator=(name &&other) noexcept { return *this = other; }                                   \
    name::~name() noexcept = default;                                                                        \
    const char *name::what() const noexcept { return Message::readable(_M_msg._M_p); }                       \
    void __throw_##name(const char *text) { throw name(text); }

OP_ERROR_WITH_MESSAGE(logic_error)
OP_ERROR_WITH_MESSAGE(runtime_error)

#define OP_DERIVED_ERROR(name, base)                                                                         \
    name::name(const string &text) : base(text) {}                                                           \
    name::name(const char *text) : base(text) {}                                                             \
    name::~name() noexcept = default;                                                                        \
    void __throw_##name(const char *text) { throw name(text); }

OP_DERIVED_ERROR(domain_error, logic_error)
OP_DERIVED_ERROR(invalid_argument, logic_error)
OP_DERIVED_ERROR(length_error, logic_error)
OP_DERIVED_ERROR(out_of_range, logic_error)
OP_DERIVED_ERROR(range_error, runtime_error)
OP_DERIVED_ERROR(overflow_error, runtime_error)
OP_DERIVED_ERROR(underflow_error, runtime_error)

#define OP_PLAIN_ERROR(name, text)                                                                           \
    name::~name() noexcept = default;                                                                        \
    const char *name::what() const noexcept { return text; }

OP_PLAIN_ERROR(exception, "std::exception")
OP_PLAIN_ERROR(bad_exception, "std::bad_exception")
OP_PLAIN_ERROR(bad_alloc, "std::bad_alloc")
OP_PLAIN_ERROR(bad_array_new_length, "std::bad_array_new_length")
OP_PLAIN_ERROR(bad_cast, "std::bad_cast")
OP_PLAIN_ERROR(bad_typeid, "std::bad_typeid")
OP_PLAIN_ERROR(bad_function_call, "bad_function_call")
OP_PLAIN_ERROR(bad_weak_ptr, "bad_weak_ptr")

void __throw_bad_exception() { throw bad_exception(); }
void __throw_bad_alloc() { throw bad_alloc(); }
void __throw_bad_array_new_length() { throw bad_array_new_length(); }
void __throw_bad_cast() { throw bad_cast(); }
void __throw_bad_typeid() { throw bad_typeid(); }
void __throw_bad_function_call() { throw bad_function_call(); }

void __throw_out_of_range_fmt(const char *format, ...) {
    out_of_range error(format);
    Message &message = Message::before(error.what());
    va_list rest;
    va_start(rest, format);
    for (const char *mark = strchr(format, '%'); mark != nullptr; mark = strchr(mark + 1, '%'))
        message.arguments[message.argument_count++] =
            mark[1] == 's' ? reinterpret_cast<size_t>(va_arg(rest, const char *)) : va_arg(rest, size_t);
    va_end(rest);
    throw error;
}

} // namespace std

extern "C" {
void __cxa_bad_cast() { throw std::bad_cast(); }
void __cxa_bad_typeid() { throw std::bad_typeid(); }
void __cxa_throw_bad_array_new_length() { throw std::bad_array_new_length(); }
}
