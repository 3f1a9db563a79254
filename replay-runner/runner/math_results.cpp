#include "runner/math_results.hpp"

#include <dlfcn.h>

#include <array>
#include <cmath>

namespace opr::runner {
namespace {

struct Note {
    std::array<double, 2> arguments;
    double result;
};

bool is_noting = false;
Bytes notes;
size_t next_note = 0;

template <class Function> Function *from_library(const char *name) {
    return reinterpret_cast<Function *>(dlsym(dlopen("libm.so.6", RTLD_NOW), name));
}

// A call whose arguments are not those of the next note keeps its own result: a variable was changed by hand.
template <class Number> Number settled(Number result, Number a, Number b = 0) {
    Note note{{a, b}, result};
    if (is_noting) {
        notes.append(reinterpret_cast<const char *>(&note), sizeof note);
    } else if (next_note < notes.size() &&
               std::memcmp(&notes[next_note], &note, sizeof note.arguments) == 0) {
        std::memcpy(&note, &notes[next_note], sizeof note);
        next_note += sizeof note;
        return static_cast<Number>(note.result);
    }
    return result;
}

} // namespace

void start_noting_math() { is_noting = true; }
Bytes noted_math() { return notes; }
void answer_math_from(Bytes noted) { notes = std::move(noted); }

} // namespace opr::runner

#define OPR_SETTLED(Number, name, parameters, ...)                                                           \
    extern "C" Number name parameters noexcept {                                                             \
        static auto *const real = opr::runner::from_library<Number parameters>(#name);                       \
        return opr::runner::settled(real(__VA_ARGS__), __VA_ARGS__);                                         \
    }
#define OPR_OF_ONE(name) OPR_SETTLED(double, name, (double a), a) OPR_SETTLED(float, name##f, (float a), a)
#define OPR_OF_TWO(name)                                                                                     \
    OPR_SETTLED(double, name, (double a, double b), a, b)                                                    \
    OPR_SETTLED(float, name##f, (float a, float b), a, b)

// The functions that have a version for FMA in some glibc, or call one that has.
// clang-format off
OPR_OF_ONE(sin) OPR_OF_ONE(cos) OPR_OF_ONE(tan) OPR_OF_ONE(asin) OPR_OF_ONE(acos) OPR_OF_ONE(atan) OPR_OF_TWO(atan2)
OPR_OF_ONE(sinh) OPR_OF_ONE(cosh) OPR_OF_ONE(tanh) OPR_OF_ONE(asinh) OPR_OF_ONE(acosh) OPR_OF_ONE(atanh)
OPR_OF_ONE(exp) OPR_OF_ONE(exp2) OPR_OF_ONE(exp10) OPR_OF_ONE(expm1) OPR_OF_TWO(pow)
OPR_OF_ONE(log) OPR_OF_ONE(log2) OPR_OF_ONE(log10) OPR_OF_ONE(log1p)
OPR_OF_ONE(erf) OPR_OF_ONE(erfc) OPR_OF_ONE(lgamma) OPR_OF_ONE(tgamma)
OPR_OF_ONE(j0) OPR_OF_ONE(j1) OPR_OF_ONE(y0) OPR_OF_ONE(y1)
    // clang-format on

    extern "C" void sincos(double angle, double *sine, double *cosine) noexcept {
    static auto *const real = opr::runner::from_library<void(double, double *, double *)>("sincos");
    real(angle, sine, cosine);
    *sine = opr::runner::settled(*sine, angle);
    *cosine = opr::runner::settled(*cosine, angle);
}

extern "C" void sincosf(float angle, float *sine, float *cosine) noexcept {
    static auto *const real = opr::runner::from_library<void(float, float *, float *)>("sincosf");
    real(angle, sine, cosine);
    *sine = opr::runner::settled(*sine, angle);
    *cosine = opr::runner::settled(*cosine, angle);
}
