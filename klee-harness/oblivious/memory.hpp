// What is known of memory at one place in an operator, in every call.
#pragma once

#include <optional>

#include "oblivious/facts.hpp"

namespace opr::oblivious {

// A number of bytes, if it is known.
using Size = std::optional<int64_t>;

class Memory {
public:
    Fact read(const Fact &pointer, Size size) const;
    void write(const Fact &pointer, Size size, const Fact &value);
    // Makes it hold for the other memory as well, and says whether that changed it.
    bool widen(const Memory &other);

private:
    struct Cell {
        int64_t size;
        Fact value;
        bool operator==(const Cell &) const = default;
    };
    // Of one object.
    struct Content {
        // By offset: what was written at known places. No two overlap.
        std::map<int64_t, Cell> cells;
        // Of all other bytes.
        Fact rest;

        static Content initial(Object object);
        Fact read(int64_t offset, Size size) const;
        void replace(int64_t offset, const Cell &cell);
        void write_somewhere(const Fact &value);
        void widen(const Content &other);
        bool operator==(const Content &) const = default;
    };

    Content &content_of(Object object);

    // Only the objects that may have been written.
    std::map<Object, Content> objects_;
};

} // namespace opr::oblivious
