// The rules that keep all or nothing: hide, public, constant and range.
#include "rules/numbers.hpp"

namespace opr::rules {
namespace {

class Hide final : public Level {
    Advice advise(const Frame &frame, Reader &) override { return {frame.any, {frame.any}}; }
};

class Public final : public Level {
public:
    explicit Public(Type type) : type_(type) {}

    void keep(const Secret &secret, Writer &kept) override { kept.raw(secret.bytes); }

    Advice advise(const Frame &frame, Reader &kept) override {
        View value = kept.raw(varies_in_length(type_) ? frame.any.bytes.size() : encoded_size(type_));
        return {Domain::only(type_, value), {}};
    }

private:
    Type type_;
};

class Constant final : public Level {
public:
    explicit Constant(Setup &setup) : type_(setup.type), pad_(setup.options.bytes()), value_(setup.value()) {}

    Advice advise(const Frame &frame, Reader &) override { return replace_by(type_, frame, value_, pad_); }

private:
    Type type_;
    Bytes pad_, value_;
};

class Range final : public Level {
public:
    explicit Range(Setup &setup) : type_(setup.type), low_(setup.value()), high_(setup.value()) {}

    Advice advise(const Frame &frame, Reader &) override {
        return {frame.any, {between(frame.any, ranks_between(type_, low_, high_, frame.any.scale))}};
    }

private:
    Type type_;
    Bytes low_, high_;
};

} // namespace

Advice replace_by(Type type, const Frame &frame, View value, View pad) {
    Bytes replacement = exactly_at(type, value, frame.any.scale).value_or(Bytes(value));
    Advice advice{frame.any, {Domain::only(type, replacement)}, replacement};
    if (!pad.empty() && replacement.size() < frame.any.bytes.size()) {
        replacement.resize(frame.any.bytes.size(), pad[0]);
        advice.masks.push_back(Domain::only(type, replacement));
    }
    return advice;
}

std::unique_ptr<Level> make_hide(Setup &) { return std::make_unique<Hide>(); }
std::unique_ptr<Level> make_public(Setup &setup) { return std::make_unique<Public>(setup.type); }
std::unique_ptr<Level> make_constant(Setup &setup) { return std::make_unique<Constant>(setup); }
std::unique_ptr<Level> make_range(Setup &setup) { return std::make_unique<Range>(setup); }

} // namespace opr::rules
