// Seeded guesses at texts that look like numbers, dates, names and identifiers.
//
// A parser accepts so few texts that guessing byte by byte never finds one, but it mostly accepts one of
// these.
#pragma once

#include <optional>

#include "common/value.hpp"
#include "rules/domain.hpp"
#include "search/random.hpp"

namespace opr {

// The shapes are numbered from 0, the likeliest first. Shape 0 is small letters, and has every length.
size_t shape_count();

// Nothing if the text that was drawn does not fit into this length.
std::optional<Bytes> text_of_shape(size_t shape, size_t length, Random &random);

// For each byte, another of its kind: a digit for a digit, a tab for a space. No two get the same. A byte
// that is no letter, digit or blank stands for itself.
std::array<uint8_t, 256> lookalikes(Random &random);

} // namespace opr
