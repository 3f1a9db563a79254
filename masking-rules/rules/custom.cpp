// A rule written in Python. opreplay_rules/custom.py answers these requests.
#include "rules/level.hpp"

namespace opr::rules {
namespace {

class Custom final : public Level {
public:
    explicit Custom(const LevelSetup &setup)
        : type_(setup.type), host_(setup.host), name_(setup.options.rest()) {}

    bool may_identify() const override { return true; }

    void keep(const Secret &secret, Writer &kept) override {
        kept.bytes(ask('K', is_bytes(type_) ? secret.bytes.size() : secret.scale, secret.bytes));
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        Bytes answer = ask('A', is_bytes(type_) ? prior.any.bytes.size() : prior.any.scale, kept.bytes());
        Reader reader(answer, "custom rule's answer");
        Advice advice{constrained(prior.any, reader), {constrained(prior.any, reader)}};
        if (reader.byte()) advice.preferred = reader.bytes();
        return advice;
    }

private:
    Bytes ask(char question, size_t length_or_scale, View body) const {
        Bytes request;
        Writer(request).byte(question).bytes(name_).byte(type_).number(length_or_scale).raw(body);
        return host_.ask_python(request);
    }

    static Domain constrained(Domain domain, Reader &reader) {
        for (uint64_t left = reader.count(); left > 0; left--) {
            ByteSet &set = domain.bytes[reader.below(domain.bytes.size())];
            set = set & ByteSet::of(reader.byte());
        }
        domain.formula = reader.bytes();
        return domain;
    }

    Type type_;
    const RuleHost &host_;
    Bytes name_;
};

} // namespace

std::unique_ptr<Level> make_custom(LevelSetup &setup) { return std::make_unique<Custom>(setup); }

} // namespace opr::rules
