// The embedded engine's memory: separate objects, each of bytes that are known or are part of a term.
//
// An object stores only as far as it has been written, so a large zeroed buffer costs nothing. Once it is
// written at a symbolic offset, that write and all later ones go on a list, which every read then consults.
// An access at a symbolic offset is taken to be within its object: the path has the check that says so.
#pragma once

#include "engine/bitcode.hpp"
#include "engine/engine.hpp"
#include "engine/unknowns.hpp"

namespace opr {

class Memory {
public:
    Memory(Bitcode &bitcode, Unknowns &unknowns)
        : bitcode_(bitcode), unknowns_(unknowns), objects_(bitcode.statics()) {}

    // Forgets all objects but the globals, and what was written to those. A path may make a few more terms
    // for each of its `inputs`, which are numbers and bytes.
    void reset(Terms &terms, uint64_t inputs);
    uint64_t allocate(uint64_t size);
    void release(uint64_t address);

    // `size` is 1 to 16 bytes. All of these throw Unmodelled for a known address outside any object.
    Value load(Value pointer, uint64_t offset, unsigned size);
    void store(Value pointer, uint64_t offset, unsigned size, Value value);
    // The two ranges may overlap.
    void copy(Value to, Value from, uint64_t size);
    void fill(Value to, Value byte, uint64_t size);
    // Makes the bytes from the pointer to the end of its object unknown, unless that object is constant.
    void forget(Value pointer, uint32_t origin);
    bool is_alive(uint64_t address) const { return objects_[object_at(address)].size > 0; }
    void make_constant(uint64_t address) { objects_[object_at(address)].is_constant = true; }

    // The start of the object that a symbolic pointer points into.
    uint64_t base_of(Term pointer);
    // No byte from this offset on has been written.
    uint64_t extent(uint64_t address);
    // Throws Unmodelled if the path has made too many terms or taken too many steps.
    void spend(uint64_t steps);
    uint64_t steps() const { return steps_; }

    SilentWork silent_work; // Of the current call.

private:
    struct Write {
        Term offset, value;
    };
    struct Object {
        uint64_t size = 0;
        uint64_t call = 0; // The call in which it was last set up.
        std::vector<uint8_t> bytes;
        // For each byte, 0 if it is known; else 16 * (a term + 1) + which byte of that term it is.
        std::vector<uint32_t> parts;
        std::vector<Write> writes;
        bool is_constant = false;
        // Set for an object that was too large to forget byte by byte. All that is read from it is unknown.
        std::optional<uint32_t> unknown_origin;

        bool is_plain() const { return writes.empty() && !unknown_origin; }
    };
    // The offsets start + stride * i, for i below `count`, where i is the value of `index`.
    struct Places {
        Term index;
        uint64_t start, stride, count;
    };

    Object &object(uint64_t number);
    void set_up_global(Object &found, uint64_t number);
    Object &object_of(uint64_t address, uint64_t size, uint64_t &offset);
    void extend(Object &object, uint64_t end, bool with_parts);
    Value read(const Object &object, uint64_t offset, unsigned size);
    Value join_parts(const Object &object, uint64_t offset, unsigned size);
    void write(Object &object, uint64_t offset, unsigned size, Value value);

    int64_t object_in(Term term, unsigned depth);
    std::pair<Object *, Term> locate(Value pointer, uint64_t offset, unsigned size);
    Places places(Term offset, uint64_t last);
    Term read_anywhere(const Object &object, Term offset, unsigned size);
    Term read_after_writes(const Object &object, Term offset, unsigned size);
    std::vector<Value> load_bytes(Value from, uint64_t size);
    std::vector<Value> read_shifted(const Object &source, Term offset, uint64_t last, uint64_t size);

    Bitcode &bitcode_;
    Unknowns &unknowns_;
    Terms *terms_ = nullptr;
    std::vector<Object> objects_;
    std::vector<uint32_t> released_;
    std::unordered_map<Term, int64_t> objects_in_;
    uint64_t call_ = 0, next_ = 0, stored_ = 0, steps_ = 0, most_terms_ = 0;
};

} // namespace opr
