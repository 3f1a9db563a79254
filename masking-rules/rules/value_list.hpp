// A column's declared list of values, and the parts of it that the solver is given.
//
// A footprint names only the digest of a part, so it stays small however long the list is. The part itself
// travels once with each batch of footprints that needs it.
#pragma once

#include <map>

#include "rules/domain.hpp"

namespace opr {

// What a list says about the values of one length or scale. It keeps views of the bytes that it was read
// from.
struct ListPart {
    // Values of one size, end to end. They are in the order of their hashes, so that the first few are a fair
    // sample.
    struct Values {
        size_t size = 0, count = 0;
        View joined;

        View operator[](size_t at) const { return joined.substr(at * size, size); }
    };
    static constexpr size_t kMostResized = 1024;

    View digest;
    Values members;
    Values resized; // Some of the list's other texts, cut or repeated to this length.

    static ListPart read(View serialized);
};

class ValueList {
public:
    // `values` are encoded, each after its length.
    ValueList(Type type, View values);

    bool has(View value) const;
    // The serialized part for the values in `declared`, which have one length or scale.
    std::shared_ptr<const Bytes> part_for(const Domain &declared);

private:
    Type type_;
    std::vector<Bytes> values_;      // In their canonical spelling, and sorted.
    std::vector<uint32_t> shuffled_; // Their numbers, in the order of their hashes.
    std::map<size_t, std::shared_ptr<const Bytes>> parts_;
};

} // namespace opr
