// Types at run time: which handler takes an exception, and dynamic_cast.
//
// The compiler describes each type with an object of one of the classes below. The Itanium C++ ABI (2.9.5)
// fixes their names and members. A pack is one module, so two types are the same just if their descriptions
// are.
#pragma once

#include <cstddef>
#include <typeinfo>

std::type_info::~type_info() = default;
bool std::type_info::__is_pointer_p() const { return false; }
bool std::type_info::__is_function_p() const { return false; }
bool std::type_info::__do_upcast(const __cxxabiv1::__class_type_info *, void **) const { return false; }

namespace __cxxabiv1 {

struct Subobject;

class __class_type_info : public std::type_info {
public:
    ~__class_type_info() override;
    bool __do_upcast(const __class_type_info *wanted, void **object) const override;
    virtual unsigned base_count() const;
    virtual Subobject base(const Subobject &of, unsigned number) const;
};

// An object, or one of its bases. The address is null when a null pointer is converted.
struct Subobject {
    const __class_type_info *type;
    char *address;
    bool is_public = true;
};

// A class with one public base, at its own address.
struct __si_class_type_info : __class_type_info {
    ~__si_class_type_info() override;
    unsigned base_count() const override { return 1; }
    Subobject base(const Subobject &of, unsigned) const override {
        return {only_base, of.address, of.is_public};
    }

    const __class_type_info *only_base;
};

struct __vmi_class_type_info : __class_type_info {
    struct Base {
        const __class_type_info *type;
        long offset_and_flags;
    };
    enum { kVirtual = 1, kPublic = 2, kFlagBits = 8 };

    ~__vmi_class_type_info() override;
    unsigned base_count() const override { return count; }
    Subobject base(const Subobject &of, unsigned number) const override {
        const auto &[type, bits] = bases[number];
        bool is_public = of.is_public && (bits & kPublic);
        if (of.address == nullptr) return {type, nullptr, is_public};
        std::ptrdiff_t offset = bits >> kFlagBits;
        // A virtual base lies where the object's table of virtual functions says.
        if (bits & kVirtual)
            offset = *reinterpret_cast<std::ptrdiff_t *>(*reinterpret_cast<char **>(of.address) + offset);
        return {type, of.address + offset, is_public};
    }

    unsigned flags, count;
    Base bases[];
};

struct __pbase_type_info : std::type_info {
    ~__pbase_type_info() override;

    unsigned qualifiers;
    const std::type_info *pointee;
};

struct __pointer_type_info : __pbase_type_info {
    bool __is_pointer_p() const override;
};
struct __pointer_to_member_type_info : __pbase_type_info {
    ~__pointer_to_member_type_info() override;
};
// Defining this destructor makes the compiler describe int, const char * and their like here.
struct __fundamental_type_info : std::type_info {
    ~__fundamental_type_info() override;
};
struct __array_type_info : std::type_info {
    ~__array_type_info() override;
};
struct __enum_type_info : std::type_info {
    ~__enum_type_info() override;
};
struct __function_type_info : std::type_info {
    bool __is_function_p() const override;
};

__class_type_info::~__class_type_info() = default;
__si_class_type_info::~__si_class_type_info() = default;
__vmi_class_type_info::~__vmi_class_type_info() = default;
__pbase_type_info::~__pbase_type_info() = default;
__pointer_to_member_type_info::~__pointer_to_member_type_info() = default;
__fundamental_type_info::~__fundamental_type_info() = default;
__array_type_info::~__array_type_info() = default;
__enum_type_info::~__enum_type_info() = default;
bool __pointer_type_info::__is_pointer_p() const { return true; }
bool __function_type_info::__is_function_p() const { return true; }
unsigned __class_type_info::base_count() const { return 0; }
Subobject __class_type_info::base(const Subobject &of, unsigned) const { return of; }

namespace {

// Visits the subobjects of one type. A virtual base is visited once for each way that leads to it.
template <class Visit>
void each_of_type(const std::type_info *wanted, const Subobject &in, const Visit &visit) {
    if (in.type == wanted) return visit(in);
    for (unsigned i = 0; i < in.type->base_count(); i++) each_of_type(wanted, in.type->base(in, i), visit);
}

// A conversion needs exactly one subobject to convert to, and a public way to it.
struct Candidates {
    char *address = nullptr;
    bool is_found = false, is_public = false, is_ambiguous = false;

    void add(const Subobject &candidate) {
        is_ambiguous |= is_found && candidate.address != address;
        is_public |= candidate.is_public;
        is_found = true;
        address = candidate.address;
    }
    bool is_usable() const { return is_public && !is_ambiguous; }
};

bool has_public_base(const Subobject &whole, const std::type_info *type, const char *address) {
    bool found = false;
    each_of_type(type, {whole.type, whole.address},
                 [&](const Subobject &base) { found |= base.is_public && base.address == address; });
    return found;
}

} // namespace

bool __class_type_info::__do_upcast(const __class_type_info *wanted, void **object) const {
    Candidates bases;
    each_of_type(wanted, {this, static_cast<char *>(*object)},
                 [&](const Subobject &base) { bases.add(base); });
    if (bases.is_usable()) *object = bases.address;
    return bases.is_usable();
}

extern "C" void *__dynamic_cast(char *object, const __class_type_info *from, const __class_type_info *to,
                                std::ptrdiff_t) {
    // These two stand before the first virtual function in every table of them.
    struct TableStart {
        std::ptrdiff_t offset_of_whole;
        const __class_type_info *type_of_whole;
    };
    const TableStart &start = (*reinterpret_cast<TableStart **>(object))[-1];
    Subobject whole{start.type_of_whole, object + start.offset_of_whole};
    Candidates below, across;
    each_of_type(to, whole, [&](const Subobject &candidate) {
        across.add(candidate);
        if (has_public_base(candidate, from, object)) below.add({to, candidate.address});
    });
    if (below.is_usable()) return below.address;
    return across.is_usable() && has_public_base(whole, from, object) ? across.address : nullptr;
}

} // namespace __cxxabiv1

// Whether a handler for this type takes what was thrown. If so, `object` becomes what the handler is given.
bool std::type_info::__do_catch(const type_info *thrown, void **object, unsigned) const {
    using namespace __cxxabiv1;
    const type_info *wanted = this;
    if (__is_pointer_p()) {
        if (thrown == &typeid(nullptr)) {
            *object = nullptr;
            return true;
        }
        if (!thrown->__is_pointer_p()) return false;
        const auto *to = static_cast<const __pbase_type_info *>(this),
                   *from = static_cast<const __pbase_type_info *>(thrown);
        if (from->qualifiers & ~to->qualifiers) return false;
        *object = *static_cast<void **>(*object);
        wanted = to->pointee;
        thrown = from->pointee;
        if (wanted == &typeid(void)) return !thrown->__is_function_p();
    }
    // The wanted type is only compared with others, so it need not really be a class.
    return wanted == thrown || thrown->__do_upcast(static_cast<const __class_type_info *>(wanted), object);
}
