#include "hunt/mutator.hpp"

namespace opr {

Inspiration::Inspiration(const Constants &found, Random &source) : random(source), words(found.strings) {
    for (int64_t integer : found.integers) {
        numbers.push_back({OPR_INT8, 0, integer});
        if (integer >= '\t' && integer <= UINT8_MAX) words.emplace_back(1, static_cast<char>(integer));
    }
    for (double number : found.floats) numbers.push_back({OPR_FLOAT8, 0, float_rank(OPR_FLOAT8, number)});
    // The lists must not be empty, and these turn up in much code that does not spell them.
    for (int usual : {1, 2, 10, 100}) numbers.push_back({OPR_INT8, 0, usual});
    words.emplace_back(" ");
}

void Mutator::make(Input &input) {
    input.resize(spaces_.size());
    for (size_t at = 0; at < spaces_.size(); at++) {
        const Space &space = spaces_[at];
        if (!space.starts().empty() && inspiration_.random.one_in(2))
            input[at] = space.starts()[inspiration_.random.below(space.starts().size())];
        else
            input[at] = is_bytes(space.type) ? fresh_text(inspiration_) : fresh_number(inspiration_, space);
        space.fit(input[at], inspiration_.random);
    }
}

void Mutator::change_one(Input &input, size_t argument, std::span<const Compared> compared) {
    Random &random = inspiration_.random;
    const Space &space = spaces_[argument];
    Bytes &value = input[argument];
    if (!compared.empty() && random.one_in(4)) {
        Compared sides = inspiration_.pick(compared);
        if (random.one_in(3)) std::swap(sides.left, sides.right);
        if (is_bytes(space.type))
            steer_text(inspiration_, value, sides);
        else
            value = steered_number(inspiration_, space, value, sides);
        return;
    }
    others_.clear();
    for (size_t at = 0; at < input.size(); at++) {
        Type type = spaces_[at].type;
        if (is_bytes(type))
            others_.push_back({OPR_INT8, 0, static_cast<Wide>(input[at].size())});
        else if (at != argument || input.size() == 1)
            others_.push_back({type, scale_of(type, input[at]), rank_of(type, input[at])});
    }
    if (!is_bytes(space.type)) {
        value = changed_number(inspiration_, space, value, others_);
        return;
    }
    size_t other = random.below(input.size());
    change_text(inspiration_, value, Bytes(input[is_bytes(spaces_[other].type) ? other : argument]));
}

// Texts that must match, such as a key and its prefix, stay so only if they change together.
void Mutator::change_texts_alike(Input &input) {
    Random before = inspiration_.random;
    for (size_t at = 0; at < input.size(); at++) {
        if (!is_bytes(spaces_[at].type)) continue;
        inspiration_.random = before;
        change_text(inspiration_, input[at], Bytes(input[at]));
    }
}

// Two numbers move by the same amount or by opposite ones, which keeps their difference or their sum.
void Mutator::change_numbers_alike(Input &input) {
    Random &random = inspiration_.random;
    size_t first = random.below(input.size()), second = random.below(input.size());
    Type type = spaces_[first].type;
    if (first == second || is_bytes(type) || spaces_[second].type != type) return;
    auto quantity = [&](View value) {
        Wide rank = rank_of(type, value);
        return is_float(type)
                   ? float_value(type, rank)
                   : static_cast<double>(rank) / static_cast<double>(power_of_ten(scale_of(type, value)));
    };
    double amount = quantity(fresh_number(inspiration_, spaces_[first]));
    if (random.one_in(2)) amount -= quantity(input[first]);
    input[first] = moved_number(type, input[first], amount);
    input[second] = moved_number(type, input[second], random.one_in(2) ? amount : -amount);
}

void Mutator::change(Input &input, std::span<const Compared> compared) {
    constexpr unsigned kMostChanges = 6, kAlikeEvery = 12;
    Random &random = inspiration_.random;
    for (unsigned changes = 0; !input.empty() && changes < kMostChanges; changes++) {
        if (random.one_in(kAlikeEvery)) {
            change_texts_alike(input);
            change_numbers_alike(input);
        } else {
            change_one(input, random.below(input.size()), compared);
        }
        if (random.one_in(2)) break;
    }
    for (size_t at = 0; at < input.size(); at++) spaces_[at].fit(input[at], random);
}

} // namespace opr
