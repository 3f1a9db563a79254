// The rules that keep all or nothing: hide, public, constant and range.
#include "rules/numbers.hpp"

namespace opr::rules {
namespace {

class HideRule final : public Level {
    Advice advise(const Prior &prior, Reader &) override { return {prior.any, {prior.any}}; }
};

class PublicRule final : public Level {
public:
    explicit PublicRule(Type type) : type_(type) {}

    void keep(const Secret &secret, Writer &kept) override { kept.raw(secret.bytes); }

    Advice advise(const Prior &prior, Reader &kept) override {
        View value = kept.raw(is_bytes(type_) ? prior.any.bytes.size() : encoded_size(type_));
        return {Domain::only(type_, value), {}};
    }

private:
    Type type_;
};

class ConstantRule final : public Level {
public:
    explicit ConstantRule(LevelSetup &setup)
        : type_(setup.type), pad_(setup.options.bytes()), value_(setup.value()) {}

    Advice advise(const Prior &prior, Reader &) override { return replace_by(type_, prior, value_, pad_); }

private:
    Type type_;
    Bytes pad_, value_;
};

class RangeRule final : public Level {
public:
    explicit RangeRule(LevelSetup &setup) : type_(setup.type), low_(setup.value()), high_(setup.value()) {}

    Advice advise(const Prior &prior, Reader &) override {
        return {prior.any, {between(prior.any, ranks_between(type_, low_, high_, prior.any.scale))}};
    }

private:
    Type type_;
    Bytes low_, high_;
};

} // namespace

Advice replace_by(Type type, const Prior &prior, View value, View pad) {
    Bytes replacement = exactly_at(type, value, prior.any.scale).value_or(Bytes(value));
    Advice advice{prior.any, {Domain::only(type, replacement)}, replacement};
    if (!pad.empty() && replacement.size() < prior.any.bytes.size()) {
        replacement.resize(prior.any.bytes.size(), pad[0]);
        advice.masks.push_back(Domain::only(type, replacement));
    }
    return advice;
}

std::unique_ptr<Level> make_hide(LevelSetup &) { return std::make_unique<HideRule>(); }
std::unique_ptr<Level> make_public(LevelSetup &setup) { return std::make_unique<PublicRule>(setup.type); }
std::unique_ptr<Level> make_constant(LevelSetup &setup) { return std::make_unique<ConstantRule>(setup); }
std::unique_ptr<Level> make_range(LevelSetup &setup) { return std::make_unique<RangeRule>(setup); }

} // namespace opr::rules
