#include "paths/readable.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "paths/lengths.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

using std::string;

// A longer term would not fit a few lines of a terminal.
constexpr int kMostNodes = 60;
// Days that lie within the years 1 to 9999. Others are shown as numbers.
constexpr int kFirstSpelledDay = -730'000, kLastSpelledDay = 2'900'000;

// How a term's bits are meant.
enum class Look { Unsigned, Signed, Float, Character, Date };

string decimal(Bits value) {
    return (value > 9 ? decimal(value / 10) : "") + static_cast<char>('0' + value % 10);
}

template <class... Values> string formatted(const char *format, Values... values) {
    char text[64];
    return {text, static_cast<size_t>(std::snprintf(text, sizeof text, format, values...))};
}

string literal(Bits bits, unsigned width, Look look) {
    __int128 number = as_signed(bits, width);
    if (look == Look::Float) {
        double value = float_of(bits, width);
        if (!std::isfinite(value)) return std::isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY";
        char text[32], *end = text + sizeof text;
        return {text, (width == 32 ? std::to_chars(text, end, static_cast<float>(value))
                                   : std::to_chars(text, end, value))
                          .ptr};
    }
    if (look == Look::Character && bits <= 0xFF) {
        auto c = static_cast<unsigned>(bits);
        return formatted(c < ' ' || c > '~' ? "0x%02X" : c == '\'' || c == '\\' ? "'\\%c'" : "'%c'", c);
    }
    if (look == Look::Date && number > kFirstSpelledDay && number < kLastSpelledDay) {
        using namespace std::chrono;
        year_month_day date(sys_days(2000y / 1 / 1) + days(static_cast<int>(number)));
        return formatted("date '%04d-%02u-%02u'", int(date.year()), unsigned(date.month()),
                         unsigned(date.day()));
    }
    bool is_negative = number < 0 && look != Look::Unsigned;
    return is_negative ? "-" + decimal(-bits & all_ones(width)) : decimal(bits);
}

class Renderer {
public:
    Renderer(const Terms &terms, std::span<const PathVariable> variables, const Lengths &lengths)
        : t_(terms), variables_(variables), lengths_(lengths) {}

    // Without parentheses around it.
    string bare(Term term, Look look) {
        const Node &node = t_[term];
        if (node.op == Op::Const) return literal(node.value, node.width, look);
        if (node.op == Op::Var) return variables_[node.value].name;
        if (++nodes_ > kMostNodes) return "...";
        if (string text = lengths_.name_of(term); !text.empty()) return text;
        if (string text = lengths_.as_comparison(term, false); !text.empty()) return text;
        if (string text = comparison(node, false); !text.empty()) return text;
        if (node.op == Op::Not && node.width == 1) return negation(node.a);
        if (look == Look::Float && is_sign_operation(node))
            return node.op == Op::Xor ? "-" + operand(node.a, look) : call("fabs", node, look, 1);
        if (string text = infix(node); !text.empty()) return text;
        return prefix(node, look);
    }

private:
    string negation(Term term) {
        const Node &node = t_[term];
        if (++nodes_ > kMostNodes) return "...";
        if (node.op == Op::Not) return bare(node.a, Look::Unsigned);
        if (string text = lengths_.as_comparison(term, true); !text.empty()) return text;
        if (string text = comparison(node, true); !text.empty()) return text;
        if (node.op != Op::And) return "!" + operand(term, Look::Unsigned);
        string left = t_[node.a].op == Op::And ? negation(node.a) : enclosed(negation(node.a));
        return left + " || " + enclosed(negation(node.b));
    }

    bool is_sign_operation(const Node &node) const {
        return (node.op == Op::Xor || node.op == Op::And) && t_.is_constant(node.b) &&
               t_[node.b].value == sign_bit(node.width) - (node.op == Op::And);
    }

    // How a reader would take the term if nothing said otherwise.
    Look natural(Term term) const {
        const Node &node = t_[term];
        if (node.op == Op::Var) {
            Type type = variables_[node.value].type;
            if (is_bytes(type)) return Look::Character;
            if (is_date(type)) return Look::Date;
            return is_unsigned(type) || is_float(type) ? Look::Unsigned : Look::Signed;
        }
        bool is_bitwise = node.op == Op::And || node.op == Op::Or || node.op == Op::Xor;
        if (node.op == Op::UDiv || node.op == Op::URem || node.op == Op::LShr || is_bitwise)
            return Look::Unsigned;
        return node.width == 8 || t_.signed_bounds(term).low >= 0 ? Look::Unsigned : Look::Signed;
    }

    string operand(Term term, Look look) {
        return t_.is_constant(term) ? bare(term, look) : enclosed(bare(term, look));
    }

    static string enclosed(const string &text) {
        int depth = 0;
        for (char c : text) {
            depth += (c == '(' || c == '[') - (c == ')' || c == ']');
            if (c == ' ' && depth == 0) return "(" + text + ")";
        }
        return text;
    }

    static string type(unsigned width, bool is_signed) {
        return formatted("(%sint%u_t)", is_signed ? "" : "u", width);
    }

    // With a cast, if the operation's signedness is not the operand's own and that can matter.
    string taken(Term term, bool is_signed, Look look) {
        Look own = natural(term);
        bool differs = (own == Look::Signed || own == Look::Date) != is_signed;
        bool needed = differs && !t_.is_constant(term) && t_.signed_bounds(term).low < 0;
        return (needed ? type(t_.width(term), is_signed) : "") + operand(term, look);
    }

    string comparison(const Node &node, bool negated) {
        Op op = node.op;
        Term a = node.a, b = node.b;
        bool or_equal = op == Op::Or && t_[a].op == Op::FLt && t_[b].op == Op::FEq &&
                        std::minmax(t_[a].a, t_[a].b) == std::minmax(t_[b].a, t_[b].b);
        if (or_equal) std::tie(op, a, b) = std::tuple(Op::FLt, t_[a].a, t_[a].b);
        if (op != Op::Eq && op != Op::Ult && op != Op::Slt && op != Op::FEq && op != Op::FLt) return "";
        // Because of NaN, "not less" is not "at least".
        if (op == Op::FLt && negated) return "";
        bool flipped = t_.is_constant(a);
        if (flipped) std::swap(a, b);
        string relation = op == Op::Eq || op == Op::FEq
                              ? (negated ? " != " : " == ")
                              : string(flipped != negated ? " >" : " <") + (negated || or_equal ? "= " : " ");
        Look look = op == Op::FEq || op == Op::FLt ? Look::Float : natural(a);
        if (op == Op::Slt && look != Look::Date) look = Look::Signed;
        if (op == Op::Ult && look != Look::Character) look = Look::Unsigned;
        auto side = [&](Term term) {
            return op == Op::Ult || op == Op::Slt ? taken(term, op == Op::Slt, look) : operand(term, look);
        };
        string left = side(a);
        return left + relation + side(b);
    }

    string infix(const Node &node) {
        static constexpr std::pair<Op, const char *> kSigns[] = {
            {Op::And, "&"},  {Op::Or, "|"},    {Op::Xor, "^"},   {Op::Add, "+"},  {Op::Sub, "-"},
            {Op::Mul, "*"},  {Op::UDiv, "/"},  {Op::SDiv, "/"},  {Op::URem, "%"}, {Op::SRem, "%"},
            {Op::Shl, "<<"}, {Op::LShr, ">>"}, {Op::AShr, ">>"}, {Op::FAdd, "+"}, {Op::FSub, "-"},
            {Op::FMul, "*"}, {Op::FDiv, "/"}};
        auto found = std::ranges::find(kSigns, node.op, &std::pair<Op, const char *>::first);
        if (found == std::end(kSigns)) return "";
        Op op = node.op;
        string sign = found->second;
        if (node.width == 1 && op != Op::Xor) sign += sign;
        bool is_signed = op == Op::SDiv || op == Op::SRem || op == Op::AShr;
        bool has_sign = is_signed || op == Op::UDiv || op == Op::URem || op == Op::LShr;
        Look look = op >= Op::FAdd                                  ? Look::Float
                    : is_signed || (op >= Op::Add && op <= Op::Mul) ? Look::Signed
                                                                    : Look::Unsigned;
        bool chained = t_[node.a].op == op && op <= Op::Add;
        string left = has_sign  ? taken(node.a, is_signed, look)
                      : chained ? bare(node.a, look)
                                : operand(node.a, look);
        string right = operand(node.b, look);
        if (op == Op::Add && t_.is_constant(node.b) && right[0] == '-') return left + " - " + right.substr(1);
        return left + " " + sign + " " + right;
    }

    string call(const char *function, const Node &node, Look look, unsigned count = 0) {
        const Term operands[] = {node.a, node.b, node.c};
        string text;
        for (Term each : std::span(operands, count ? count : operand_count(node.op)))
            text += (text.empty() ? "" : ", ") + bare(each, look);
        return function + ("(" + text + ")");
    }

    string prefix(const Node &node, Look look) {
        static constexpr const char *kRoundings[] = {"rint", "round", "ceil", "floor", "trunc"};
        string to_float = node.width == 32 ? "(float)" : "(double)";
        switch (node.op) {
        case Op::Not: return "~" + operand(node.a, Look::Unsigned);
        case Op::Ite: {
            string text = operand(node.a, look) + " ? ";
            text += operand(node.b, look) + " : ";
            return text + bare(node.c, look);
        }
        case Op::ZExt:
        case Op::SExt: return taken(node.a, node.op == Op::SExt, look);
        case Op::Extract: {
            string whole = operand(node.a, Look::Unsigned);
            return type(node.width, natural(node.a) == Look::Signed && node.width > 8) +
                   (node.value ? "(" + whole + " >> " + decimal(node.value) + ")" : whole);
        }
        case Op::Concat: {
            string high = taken(node.a, false, Look::Unsigned);
            return high + " << " + decimal(t_.width(node.b)) + " | " + taken(node.b, false, Look::Unsigned);
        }
        case Op::Table: return "table[" + bare(node.a, Look::Unsigned) + "]";
        case Op::UMulOverflow: return call("unsigned_product_overflows", node, Look::Unsigned);
        case Op::SMulOverflow: return call("product_overflows", node, Look::Signed);
        case Op::FSqrt: return call("sqrt", node, Look::Float);
        case Op::FFma: return call("fma", node, Look::Float);
        case Op::FRound: return call(kRoundings[node.value], node, Look::Float);
        case Op::FIsNan: return call("isnan", node, Look::Float);
        case Op::FConvert: return to_float + operand(node.a, Look::Float);
        case Op::FFromSigned:
        case Op::FFromUnsigned: return to_float + taken(node.a, node.op == Op::FFromSigned, Look::Signed);
        default: return type(node.width, node.op == Op::FToSigned) + operand(node.a, Look::Float);
        }
    }

    const Terms &t_;
    std::span<const PathVariable> variables_;
    const Lengths &lengths_;
    int nodes_ = 0;
};

} // namespace

std::string readable(const Terms &terms, Term term, std::span<const PathVariable> variables,
                     const Lengths &lengths) {
    return Renderer(terms, variables, lengths).bare(term, Look::Unsigned);
}

} // namespace opr
