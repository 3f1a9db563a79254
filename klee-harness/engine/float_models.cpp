#include <algorithm>
#include <cmath>

#include "engine/models.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

using Arguments = std::span<const Term>;

Term number(Terms &t, Term like, double value) {
    return t.constant(bits_of(value, t.width(like)), t.width(like));
}
Term is_nan(Terms &t, Term a) { return t.make(Op::FIsNan, 1, a); }
Term sign_of(Terms &t, Term a) { return t.extract(a, t.width(a) - 1, 1); }

Term absolute(Terms &t, Arguments x) {
    return t.apply(Op::And, x[0], t.constant(sign_bit(t.width(x[0])) - 1, t.width(x[0])));
}

Term copy_sign(Terms &t, Arguments x) {
    Term size = absolute(t, x);
    return t.choose(sign_of(t, x[1]), t.apply(Op::Xor, size, number(t, size, -0.0)), size);
}

template <Rounding How> Term whole(Terms &t, Arguments x) {
    return t.make(Op::FRound, t.width(x[0]), x[0], 0, 0, static_cast<Bits>(How));
}

// x86-64 gives the least integer for a number that does not fit.
template <Rounding How> Term to_long(Terms &t, Arguments x) {
    Term rounded = whole<How>(t, x);
    Term fits = t.apply(Op::FLt, absolute(t, {&rounded, 1}), number(t, rounded, 0x1p63));
    return t.choose(fits, t.make(Op::FToSigned, 64, rounded), t.constant(sign_bit(64), 64));
}

// C leaves open which of 0.0 and -0.0 is the larger.
template <bool Largest> Term extreme(Terms &t, Arguments x) {
    Term second = t.apply(Op::Or, is_nan(t, x[0]), t.apply(Op::FLt, x[!Largest], x[Largest]));
    return t.choose(second, x[1], x[0]);
}

Term square_root(Terms &t, Arguments x) { return t.make(Op::FSqrt, t.width(x[0]), x[0]); }
Term fused(Terms &t, Arguments x) { return t.make(Op::FFma, t.width(x[0]), x[0], x[1], x[2]); }
// Packs are built for processors without fused multiplication, so this rounds twice.
Term unfused(Terms &t, Arguments x) { return t.apply(Op::FAdd, t.apply(Op::FMul, x[0], x[1]), x[2]); }

// The mask's bits stand for signalling NaN, quiet NaN, then -Infinity, negative normal numbers, negative
// subnormal ones, -0.0, and the same four upward.
Term is_of_class(Terms &t, Arguments x) {
    auto mask = static_cast<unsigned>(t[x[1]].value);
    bool single = t.width(x[0]) == 32;
    Term size = absolute(t, x), holds = t.constant(0, 1);
    auto add = [&](Term kind, unsigned set, unsigned clear, Term bit) {
        Term wanted = t.choose(bit, t.constant(mask >> set, 1), t.constant(mask >> clear, 1));
        holds = t.apply(Op::Or, holds, t.apply(Op::And, kind, wanted));
    };
    Term infinity = number(t, size, INFINITY), zero = t.apply(Op::FEq, size, number(t, size, 0));
    Term tiny = t.apply(Op::FLt, size, number(t, size, single ? 0x1p-126 : 0x1p-1022));
    add(is_nan(t, x[0]), 1, 0, t.extract(x[0], single ? 22 : 51, 1));
    add(t.apply(Op::FEq, size, infinity), 2, 9, sign_of(t, x[0]));
    add(t.apply(Op::And, t.negate(tiny), t.apply(Op::FLt, size, infinity)), 3, 8, sign_of(t, x[0]));
    add(t.apply(Op::And, tiny, t.negate(zero)), 4, 7, sign_of(t, x[0]));
    add(zero, 5, 6, sign_of(t, x[0]));
    return holds;
}

constexpr NamedModel kExact[] = {
    {"fabs", "ff", absolute},
    {"copysign", "fff", copy_sign},
    {"floor", "ff", whole<Rounding::Down>},
    {"ceil", "ff", whole<Rounding::Up>},
    {"trunc", "ff", whole<Rounding::TowardZero>},
    {"round", "ff", whole<Rounding::NearestAway>},
    {"roundeven", "ff", whole<Rounding::NearestEven>},
    {"rint", "ff", whole<Rounding::NearestEven>},
    {"nearbyint", "ff", whole<Rounding::NearestEven>},
    {"lrint", "if", to_long<Rounding::NearestEven>},
    {"llrint", "if", to_long<Rounding::NearestEven>},
    {"lround", "if", to_long<Rounding::NearestAway>},
    {"llround", "if", to_long<Rounding::NearestAway>},
    {"fmin", "fff", extreme<false>},
    {"minnum", "fff", extreme<false>},
    {"fmax", "fff", extreme<true>},
    {"maxnum", "fff", extreme<true>},
    {"sqrt", "ff", square_root},
    {"fma", "ffff", fused},
    {"fmuladd", "ffff", unfused},
    {"is.fpclass", "ifi", is_of_class},
};

// A function that can be computed, though no formula describes it.
struct Computed {
    std::string_view name, signature;
    double (*on_doubles)(double, double);
    float (*on_floats)(float, float);
};

#define OPR_COMPUTED(name, signature, ...)                                                                   \
    {                                                                                                        \
        #name, signature, [](double x, [[maybe_unused]] double y) { return ::name(__VA_ARGS__); },           \
            [](float x, [[maybe_unused]] float y) { return ::name##f(__VA_ARGS__); }                         \
    }
#define OPR_UNARY(name) OPR_COMPUTED(name, "ff", x)
#define OPR_BINARY(name) OPR_COMPUTED(name, "fff", x, y)
#define OPR_SCALING(name) OPR_COMPUTED(name, "ffi", x, static_cast<int>(y))

constexpr Computed kComputed[] = {
    OPR_UNARY(acos),       OPR_UNARY(acosh),  OPR_UNARY(asin),       OPR_UNARY(asinh),   OPR_UNARY(atan),
    OPR_UNARY(atanh),      OPR_UNARY(cbrt),   OPR_UNARY(cos),        OPR_UNARY(cosh),    OPR_UNARY(erf),
    OPR_UNARY(erfc),       OPR_UNARY(exp),    OPR_UNARY(exp10),      OPR_UNARY(exp2),    OPR_UNARY(expm1),
    OPR_UNARY(lgamma),     OPR_UNARY(log),    OPR_UNARY(log10),      OPR_UNARY(log1p),   OPR_UNARY(log2),
    OPR_UNARY(logb),       OPR_UNARY(sin),    OPR_UNARY(sinh),       OPR_UNARY(tan),     OPR_UNARY(tanh),
    OPR_UNARY(tgamma),     OPR_BINARY(atan2), OPR_BINARY(fdim),      OPR_BINARY(fmod),   OPR_BINARY(hypot),
    OPR_BINARY(nextafter), OPR_BINARY(pow),   OPR_BINARY(remainder), OPR_SCALING(ldexp), OPR_SCALING(scalbn),
};

Term compute(const Computed &function, const std::string &name, Terms &t, Arguments x) {
    if (!std::ranges::all_of(x, [&](Term argument) { return t.is_constant(argument); }))
        throw Unmodelled{"no model for " + name};
    unsigned width = t.width(x[0]);
    double first = float_of(t[x[0]].value, width), second = float_of(t[x.back()].value, width);
    // An exponent this large overflows any number, and still fits a float exactly.
    constexpr int kHugeExponent = 9999;
    if (function.signature == "ffi")
        second = static_cast<double>(
            std::clamp<__int128>(as_signed(t[x[1]].value, 32), -kHugeExponent, kHugeExponent));
    if (width == 64) return number(t, x[0], function.on_doubles(first, second));
    return number(t, x[0], function.on_floats(static_cast<float>(first), static_cast<float>(second)));
}

// floorf is floor, for floats.
bool is_named(std::string_view name, std::string_view model) {
    return name == model || (name.ends_with('f') && name.substr(0, name.size() - 1) == model);
}

} // namespace

Model find_model(std::string_view name, std::string_view signature) {
    for (std::span<const NamedModel> models : {integer_models(), std::span<const NamedModel>(kExact)})
        for (const NamedModel &model : models)
            if (is_named(name, model.name) && signature == model.signature) return model.formula;
    for (const Computed &function : kComputed)
        if (is_named(name, function.name) && signature == function.signature)
            return [&function, called = std::string(name)](Terms &t, Arguments x) {
                return compute(function, called, t, x);
            };
    return nullptr;
}

} // namespace opr
