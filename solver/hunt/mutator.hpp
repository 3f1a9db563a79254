// Makes up inputs, and changes them a little at a time.
#pragma once

#include "feedback/constants.hpp"
#include "hunt/space.hpp"
#include "search/numbers.hpp"

namespace opr {

// The two sides of a comparison that a run made.
struct Compared {
    Number left, right;
};

// What the mutators of one hunt share.
struct Inspiration {
    Inspiration(const Constants &found, Random &source);
    // One of a list that is not empty.
    template <class List> const auto &pick(const List &list) { return list[random.below(std::size(list))]; }

    Random &random;
    std::vector<Number> numbers;
    std::vector<Bytes> words; // The code's strings, and the characters that its numbers could stand for.
    // Whether to make any value at all, or only such as people store.
    bool wild = false;
};

// These give values of the space's type, which need not be in the space. `others` are the input's numbers.
Bytes fresh_number(Inspiration &from, const Space &space);
Bytes changed_number(Inspiration &from, const Space &space, View value, std::span<const Number> others);
// As if the value had been one side of the comparison, and should have been the other.
Bytes steered_number(Inspiration &from, const Space &space, View value, const Compared &compared);

// Adds `amount` to a number, in its own unit: days for a date, and for a decimal at its own scale.
Bytes moved_number(Type type, View value, double amount);

Bytes fresh_text(Inspiration &from);
// `other` is some text of the input, perhaps this one.
void change_text(Inspiration &from, Bytes &text, View other);
void steer_text(Inspiration &from, Bytes &text, const Compared &compared);

// Half as long again: with every second character doubled, or with its first half appended.
Bytes stretched(View text);
Bytes extended(View text);

class Mutator {
public:
    Mutator(const Spaces &spaces, const Constants &constants, Random &random)
        : spaces_(spaces), inspiration_(constants, random) {}

    void allow_wild(bool wild) { inspiration_.wild = wild; }
    // The results are nearly always in the spaces, but the caller must check.
    void make(Input &input);
    void change(Input &input, std::span<const Compared> compared = {});

private:
    void change_one(Input &input, size_t argument, std::span<const Compared> compared);
    void change_texts_alike(Input &input);
    void change_numbers_alike(Input &input);

    const Spaces &spaces_;
    Inspiration inspiration_;
    std::vector<Number> others_;
};

} // namespace opr
