// The values among which a hunt looks for one argument: its declared domain, the masks that need nothing of
// the secret, and at the level "shape" its length, its scale or its public value.
#pragma once

#include "rules/domain.hpp"
#include "search/ranks.hpp"

namespace opr {

namespace messages {
class ArgumentSpace;
}

// One encoded value for each argument.
using Input = std::vector<Bytes>;

class Space {
public:
    Space(Type value_type, const messages::ArgumentSpace &described);

    bool empty() const;
    // Set if there is only one value.
    const std::optional<Bytes> &only() const { return constant_ ? constant_ : public_value_; }
    // Set if a text's length or a decimal's scale is given.
    std::optional<uint32_t> size() const { return size_; }
    const Ranks &ranks(uint8_t scale) const { return ranks_[scale]; }
    const ByteSet &alphabet() const { return alphabet_; }
    // Values that are worth a try. They may need to be fitted.
    const std::vector<Bytes> &starts() const { return starts_; }

    bool contains(View value) const;
    // Changes a value, if need be, into a similar one that is likely to be in the space.
    void fit(Bytes &value, Random &random) const;
    // The values of this one's length or scale, for the engines.
    Domain around(View value) const;
    // As an anonymized log holds them.
    Bytes marks(View value) const;

    Type type;

private:
    struct MaskedEnd {
        size_t free = 0, masked = 0;
    };
    // The bytes of a text from `begin` up to `end`.
    struct Stretch {
        size_t begin, end;
    };

    std::array<Stretch, 2> masked_parts(View text) const;
    bool is_masked(View text) const;
    void put_masks(Bytes &text) const;
    void fit_text(Bytes &text, Random &random) const;

    std::vector<Ranks> ranks_; // For each scale.
    ByteSet alphabet_ = ByteSet::all();
    std::optional<Bytes> constant_, public_value_;
    std::optional<uint32_t> size_;
    std::vector<Bytes> starts_;
    Bytes mask_;
    MaskedEnd front_, back_;
};

using Spaces = std::vector<Space>;

bool contains(const Spaces &spaces, const Input &input);

} // namespace opr
