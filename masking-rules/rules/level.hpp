// What each rule implements. column.cpp adds what they share: lengths, the declared domain and fallbacks.
#pragma once

#include "rules/rule.hpp"

namespace opr::rules {

// A decimal has a scale from 0 to 38.
constexpr size_t kScales = 39;

struct RankInterval {
    Wide low = 0, high = 0;

    bool operator==(const RankInterval &) const = default;
};

struct Secret {
    View bytes;
    Wide rank = 0;
    uint8_t scale = 0;
    RankInterval
        region; // The declared domain, or the part of the type below or above it that holds the value.
};

// What is known of a value before its rule keeps anything.
struct Prior {
    Domain any; // Every value of this length or scale.
    Domain declared;
    Domain region;
};

struct Advice {
    // Exactly the values of which the rule would keep the same, as far as a Domain can say it.
    Domain known;
    // The caller confines these to the declared domain, but for what they fix to one value.
    std::vector<Domain> masks;
    std::optional<Bytes> preferred{};
};

class Level {
public:
    virtual ~Level() = default;
    virtual void keep(const Secret &, Writer &) {}
    // Reads all that `keep` wrote.
    virtual Advice advise(const Prior &prior, Reader &kept) = 0;
    // Whether the owner asked for this rule knowing that it may leave a single number.
    virtual bool may_identify() const { return false; }
};

struct LevelSetup {
    Type type;
    Reader options; // Written by opreplay_rules/kinds.py.
    Limits limits;
    const RuleHost &host; // Outlives the level.

    Bytes value();
};

// For a rule that fixes the stand-in. A shorter text may also be filled up with `pad`, a byte or nothing.
Advice replace_by(Type type, const Prior &prior, View value, View pad);

using Maker = std::unique_ptr<Level>(LevelSetup &);
Maker make_hide, make_public, make_constant, make_range, make_partial, make_bucket, make_truncate, make_noise,
    make_pseudonym, make_substitute, make_format, make_email, make_custom;

} // namespace opr::rules
