#include "terms/smtlib_functions.hpp"

#include <cmath>
#include <map>

#include "terms/arithmetic.hpp"
#include "terms/sexpr.hpp"

namespace opr {
namespace {

using Sort = Sorted::Sort;
using Result = std::optional<Term>;

// The name of an operation that combines any number of operands, or compares two.
struct Spelling {
    Op op;
    bool swapped = false, negated = false;
};

const std::map<std::string_view, Spelling> kSpellings = {
    {"and", {Op::And}},
    {"or", {Op::Or}},
    {"xor", {Op::Xor}},
    {"bvand", {Op::And}},
    {"bvor", {Op::Or}},
    {"bvxor", {Op::Xor}},
    {"bvnand", {Op::And, false, true}},
    {"bvnor", {Op::Or, false, true}},
    {"bvxnor", {Op::Xor, false, true}},
    {"bvadd", {Op::Add}},
    {"bvsub", {Op::Sub}},
    {"bvmul", {Op::Mul}},
    {"bvudiv", {Op::UDiv}},
    {"bvsdiv", {Op::SDiv}},
    {"bvurem", {Op::URem}},
    {"bvsrem", {Op::SRem}},
    {"bvshl", {Op::Shl}},
    {"bvlshr", {Op::LShr}},
    {"bvashr", {Op::AShr}},
    {"bvcomp", {Op::Eq}},
    {"bvumulo", {Op::UMulOverflow}},
    {"bvsmulo", {Op::SMulOverflow}},
    {"bvumul_noovfl", {Op::UMulOverflow, false, true}},
    {"bvult", {Op::Ult}},
    {"bvugt", {Op::Ult, true}},
    {"bvule", {Op::Ult, true, true}},
    {"bvuge", {Op::Ult, false, true}},
    {"bvslt", {Op::Slt}},
    {"bvsgt", {Op::Slt, true}},
    {"bvsle", {Op::Slt, true, true}},
    {"bvsge", {Op::Slt, false, true}},
    {"fp.eq", {Op::FEq}},
    {"fp.lt", {Op::FLt}},
    {"fp.gt", {Op::FLt, true}},
    {"fp.add", {Op::FAdd}},
    {"fp.sub", {Op::FSub}},
    {"fp.mul", {Op::FMul}},
    {"fp.div", {Op::FDiv}},
};

class Application {
public:
    Application(Terms &terms, std::string_view name, std::span<const unsigned> indexes,
                std::span<const Sorted> operands)
        : t_(terms), name_(name), indexes_(indexes), operands_(operands) {
        // Z3 marks a division whose divisor it knows is not zero.
        if (name_.ends_with("_i")) name_.remove_suffix(2);
        if (!operands_.empty() && operands_[0].sort == Sort::Rounding) {
            rounding_ = static_cast<Rounding>(operands_[0].id);
            operands_ = operands_.subspan(1);
        }
    }

    Sorted result() {
        if (Result term = float_conversion()) return {Sort::Float, *term};
        if (Result term = float_arithmetic()) return {Sort::Float, *term};
        if (name_ == "ite") {
            require(operands_.size() == 3 && width(0) == 1 && width(1) == width(2));
            return {operands_[1].sort, t_.choose(at(0), at(1), at(2))};
        }
        for (auto family :
             {&Application::spelled, &Application::logic, &Application::resized, &Application::of_float})
            if (Result term = (this->*family)()) return {Sort::Bits, *term};
        reject_smtlib("the unknown function or name " + std::string(name_));
    }

private:
    void require(bool holds) const {
        if (!holds) reject_smtlib("a use of " + std::string(name_) + " that cannot be expressed");
    }
    Term at(size_t i) const {
        require(i < operands_.size() &&
                (operands_[i].sort == Sort::Bits || operands_[i].sort == Sort::Float));
        return operands_[i].id;
    }
    unsigned width(size_t i) const { return t_.width(at(i)); }
    Term number(size_t i) const {
        require((width(i) == 32 || width(i) == 64) && width(i) == width(0));
        return at(i);
    }
    unsigned index(size_t i) const {
        require(i < indexes_.size());
        return indexes_[i];
    }
    unsigned checked(uint64_t bits) const {
        require(bits >= 1 && bits <= 128);
        return static_cast<unsigned>(bits);
    }
    Term apply(Op op, Term a, Term b) {
        require(op == Op::Concat ? checked(t_.width(a) + t_.width(b)) : t_.width(a) == t_.width(b));
        return t_.apply(op, a, b);
    }
    Term like(size_t i, Bits value) { return t_.constant(value, width(i)); }
    Term is_nan(size_t i) { return t_.make(Op::FIsNan, 1, number(i)); }
    Term absolute() { return apply(Op::And, number(0), like(0, sign_bit(width(0)) - 1)); }

    // Equality of values, for which all NaNs are one.
    Term identical(size_t i, size_t j) {
        Term equal = apply(Op::Eq, at(i), at(j));
        return operands_[i].sort == Sort::Float ? apply(Op::Or, equal, apply(Op::And, is_nan(i), is_nan(j)))
                                                : equal;
    }

    Result spelled() {
        auto found = kSpellings.find(name_);
        if (found == kSpellings.end()) return std::nullopt;
        auto [op, swapped, negated] = found->second;
        if (op >= Op::FAdd && op <= Op::FDiv) require(rounding_ == Rounding::NearestEven);
        if (op >= Op::Eq) require(operands_.size() == 2);
        Term result = op >= Op::FAdd ? number(0) : at(0);
        for (size_t i = 1; i < operands_.size(); i++)
            result = swapped ? apply(op, at(i), result) : apply(op, result, at(i));
        return negated ? t_.negate(result) : result;
    }

    Result logic() {
        if (name_ == "true" || name_ == "false") return t_.constant(name_ == "true", 1);
        if (name_ == "not" || name_ == "bvnot") return t_.negate(at(0));
        if (name_ == "bvneg") return apply(Op::Sub, like(0, 0), at(0));
        if (name_ == "=>") return apply(Op::Or, t_.negate(at(0)), at(1));
        if (name_ == "bvsmod") {
            Term rest = apply(Op::SRem, at(0), at(1)), zero = like(0, 0);
            Term signs_differ = apply(Op::Slt, apply(Op::Xor, rest, at(1)), zero);
            return t_.choose(apply(Op::And, signs_differ, t_.negate(apply(Op::Eq, rest, zero))),
                             apply(Op::Add, rest, at(1)), rest);
        }
        if (name_ != "=" && name_ != "distinct") return std::nullopt;
        std::vector<Term> all;
        for (size_t j = 1; j < operands_.size(); j++)
            for (size_t i = name_ == "=" ? j - 1 : 0; i < j; i++)
                all.push_back(name_ == "=" ? identical(i, j) : t_.negate(identical(i, j)));
        return t_.conjunction(all);
    }

    Result resized() {
        if (name_ == "zero_extend" || name_ == "sign_extend")
            return t_.resize(at(0), checked(uint64_t{width(0)} + index(0)), name_ == "sign_extend");
        if (name_ == "extract") {
            require(index(1) <= index(0) && index(0) < width(0));
            return t_.extract(at(0), index(1), index(0) - index(1) + 1);
        }
        if (name_ == "rotate_left" || name_ == "rotate_right") {
            unsigned by = index(0) % width(0), left = name_ == "rotate_left" ? by : width(0) - by;
            return apply(Op::Or, apply(Op::Shl, at(0), like(0, left)),
                         apply(Op::LShr, at(0), like(0, width(0) - left)));
        }
        if (name_ == "repeat") {
            Term result = at(0);
            for (unsigned i = 1; i < index(0); i++) result = apply(Op::Concat, at(0), result);
            return result;
        }
        return name_ == "concat" ? Result(joined()) : std::nullopt;
    }

    Term joined() {
        Term result = at(operands_.size() - 1);
        for (size_t i = operands_.size() - 1; i-- > 0;) result = apply(Op::Concat, at(i), result);
        return result;
    }

    Result of_float() {
        if (name_ == "fp.to_ieee_bv") return number(0);
        if (name_ == "fp.isNaN") return is_nan(0);
        if (name_ == "fp.isZero") return apply(Op::FEq, number(0), like(0, 0));
        if (name_ == "fp.isInfinite") return apply(Op::FEq, absolute(), like(0, bits_of(INFINITY, width(0))));
        if (name_ == "fp.isNegative" || name_ == "fp.isPositive") {
            Term sign = t_.extract(number(0), width(0) - 1, 1);
            return apply(Op::And, t_.negate(is_nan(0)), name_ == "fp.isNegative" ? sign : t_.negate(sign));
        }
        if (name_ == "fp.leq" || name_ == "fp.geq") {
            Term a = number(name_ == "fp.geq"), b = number(name_ == "fp.leq");
            return apply(Op::Or, apply(Op::FLt, a, b), apply(Op::FEq, a, b));
        }
        if (name_ != "fp.to_sbv" && name_ != "fp.to_ubv") return std::nullopt;
        return t_.make(name_ == "fp.to_sbv" ? Op::FToSigned : Op::FToUnsigned, checked(index(0)),
                       rounding_ == Rounding::TowardZero ? number(0) : whole());
    }

    Term whole() {
        require(rounding_.has_value());
        return t_.make(Op::FRound, width(0), number(0), 0, 0, static_cast<Bits>(*rounding_));
    }

    Result float_arithmetic() {
        if (name_ == "fp.abs") return absolute();
        if (name_ == "fp.neg") return apply(Op::Xor, number(0), like(0, sign_bit(width(0))));
        if (name_ == "fp.roundToIntegral") return whole();
        if (name_ == "fp.add" || name_ == "fp.sub" || name_ == "fp.mul" || name_ == "fp.div")
            return spelled();
        if (name_ != "fp.sqrt" && name_ != "fp.fma") return std::nullopt;
        require(rounding_ == Rounding::NearestEven);
        if (name_ == "fp.sqrt") return t_.make(Op::FSqrt, width(0), number(0));
        return t_.make(Op::FFma, width(0), number(0), number(1), number(2));
    }

    Result float_conversion() {
        static const std::map<std::string_view, double> kSpecial = {
            {"+zero", 0.0}, {"-zero", -0.0}, {"+oo", INFINITY}, {"-oo", -INFINITY}, {"NaN", NAN}};
        if (name_ == "fp") return joined();
        if (name_ != "to_fp" && name_ != "to_fp_unsigned" && !kSpecial.contains(name_)) return std::nullopt;
        require((index(0) == 8 && index(1) == 24) || (index(0) == 11 && index(1) == 53));
        unsigned bits = index(0) + index(1);
        if (kSpecial.contains(name_)) return t_.constant(bits_of(kSpecial.at(name_), bits), bits);
        if (!rounding_) {
            require(width(0) == bits);
            return at(0);
        }
        require(rounding_ == Rounding::NearestEven);
        if (name_ == "to_fp_unsigned") return t_.make(Op::FFromUnsigned, bits, at(0));
        if (!operands_.empty() && operands_[0].sort == Sort::Float)
            return t_.make(Op::FConvert, bits, number(0));
        return t_.make(Op::FFromSigned, bits, at(0));
    }

    Terms &t_;
    std::string_view name_;
    std::span<const unsigned> indexes_;
    std::span<const Sorted> operands_;
    std::optional<Rounding> rounding_;
};

} // namespace

Sorted apply_smtlib(Terms &terms, std::string_view name, std::span<const unsigned> indexes,
                    std::span<const Sorted> operands) {
    static const std::map<std::string_view, Rounding> kRoundings = {
        {"RNE", Rounding::NearestEven}, {"roundNearestTiesToEven", Rounding::NearestEven},
        {"RNA", Rounding::NearestAway}, {"roundNearestTiesToAway", Rounding::NearestAway},
        {"RTP", Rounding::Up},          {"roundTowardPositive", Rounding::Up},
        {"RTN", Rounding::Down},        {"roundTowardNegative", Rounding::Down},
        {"RTZ", Rounding::TowardZero},  {"roundTowardZero", Rounding::TowardZero}};
    if (auto found = kRoundings.find(name); found != kRoundings.end())
        return {Sort::Rounding, static_cast<uint32_t>(found->second)};
    return Application(terms, name, indexes, operands).result();
}

} // namespace opr
