// Terms to SMT-LIB. A term has up to two forms: its bits (a Bool, for a condition) and the float that those
// bits encode. A first pass, from the conditions down, finds which forms are needed, so that floats stay in
// the FloatingPoint sort from one operation to the next. A second pass defines them, operands first.
#include <algorithm>
#include <map>

#include "terms/arithmetic.hpp"

namespace opr {
namespace {

using std::string;
using std::to_string;

bool gives_float(Op op) {
    return (op >= Op::FAdd && op <= Op::FRound) || (op >= Op::FConvert && op <= Op::FFromUnsigned);
}
bool takes_floats(Op op) { return op >= Op::FAdd && op != Op::FFromSigned && op != Op::FFromUnsigned; }

string literal(Bits value, unsigned width) {
    unsigned step = width % 4 ? 1 : 4;
    string text = step == 1 ? "#b" : "#x";
    for (unsigned at = width; at > 0; at -= step)
        text += "0123456789abcdef"[value >> (at - step) & all_ones(step)];
    return text;
}

string vector_sort(unsigned width) { return "(_ BitVec " + to_string(width) + ")"; }
string precision(unsigned width) { return width == 32 ? " 8 24)" : " 11 53)"; }

template <class... Operands> string call(const string &function, const Operands &...operands) {
    return "(" + function + (... + (" " + string(operands))) + ")";
}

class ScriptWriter {
public:
    ScriptWriter(const Terms &terms, std::span<const Term> conditions) : terms_(terms) {
        std::vector<Term> order = reachable(terms, conditions);
        for (Term condition : conditions) forms_[condition].needs_bits = true;
        for (auto term = order.rbegin(); term != order.rend(); ++term) find_needs(*term);
        for (Term term : order) define(term);
        for (Term condition : conditions) {
            const Forms &forms = forms_[condition];
            script.text +=
                call("assert", forms.tie.empty() ? forms.bits : call("and", forms.tie, forms.bits));
            script.text += '\n';
        }
        std::ranges::sort(script.variables);
    }
    Script script;

private:
    struct Forms {
        bool needs_bits = false, needs_float = false;
        string bits, number;
        string tie; // What ties the `b<n>` below this term to their floats; empty if there is none.
    };

    // The operation on floats that a bitwise one amounts to, if any.
    const char *sign_operation(const Node &node) const {
        if ((node.op != Op::Xor && node.op != Op::And) || !terms_.is_constant(node.b)) return nullptr;
        Bits mask = terms_[node.b].value, sign = sign_bit(node.width);
        return node.op == Op::Xor ? (mask == sign ? "fp.neg" : nullptr)
               : mask == sign - 1 ? "fp.abs"
                                  : nullptr;
    }

    void find_needs(Term term) {
        const Node &node = terms_[term];
        Forms &forms = forms_[term];
        if (gives_float(node.op)) {
            forms.needs_float = true;
        } else if (forms.needs_float && node.op == Op::Ite) {
            forms_[node.a].needs_bits = forms_[node.b].needs_float = forms_[node.c].needs_float = true;
        } else if (forms.needs_float && sign_operation(node)) {
            forms_[node.a].needs_float = true;
        } else if (forms.needs_float) {
            forms.needs_bits = true;
        }
        if (!forms.needs_bits && !gives_float(node.op)) return;
        const Term operands[] = {node.a, node.b, node.c};
        for (Term operand : std::span(operands, operand_count(node.op)))
            (takes_floats(node.op) ? forms_[operand].needs_float : forms_[operand].needs_bits) = true;
    }

    string name(const string &sort, const string &definition) {
        string fresh = "t" + to_string(names_++);
        script.text += call("define-fun", fresh, "()", sort, definition) + "\n";
        return fresh;
    }

    string declare(const string &constant, unsigned width) {
        script.text += call("declare-fun", constant, "()", vector_sort(width)) + "\n";
        return constant;
    }

    void tie(Forms &forms, const string &more) {
        if (more.empty() || more == forms.tie) return;
        forms.tie = forms.tie.empty() ? more : name("Bool", call("and", forms.tie, more));
    }

    void define(Term term) {
        const Node &node = terms_[term];
        Forms &forms = forms_[term];
        const Term operands[] = {node.a, node.b, node.c};
        for (Term operand : std::span(operands, operand_count(node.op))) tie(forms, forms_[operand].tie);
        if (forms.needs_bits && !gives_float(node.op)) forms.bits = bits_form(node);
        if (!forms.needs_float) return;
        script.has_floats = true;
        forms.number = name("(_ FloatingPoint" + precision(node.width), float_form(node, forms.bits));
        if (!forms.needs_bits || !gives_float(node.op)) return;
        forms.bits = declare("b" + to_string(names_++), node.width);
        tie(forms,
            name("Bool", call("=", call("(_ to_fp" + precision(node.width), forms.bits), forms.number)));
    }

    // As a bit-vector, even if it is a condition.
    string vector(Term term) {
        return terms_.width(term) == 1 ? call("ite", forms_[term].bits, "#b1 #b0") : forms_[term].bits;
    }

    string bits_form(const Node &node) {
        if (node.op == Op::Const)
            return node.width > 1 ? literal(node.value, node.width) : node.value ? "true" : "false";
        if (string condition = condition_form(node); !condition.empty()) return name("Bool", condition);
        string bits = vector_form(node);
        if (node.width == 1) return name("Bool", call("=", bits, "#b1"));
        return node.op == Op::Var ? bits : name(vector_sort(node.width), bits);
    }

    string condition_form(const Node &node) {
        if (node.width != 1 || node.op == Op::Var) return "";
        auto bits = [&](Term term) { return forms_[term].bits; };
        auto number = [&](Term term) { return forms_[term].number; };
        switch (node.op) {
        case Op::Not: return call("not", bits(node.a));
        case Op::And: return call("and", bits(node.a), bits(node.b));
        case Op::Or: return call("or", bits(node.a), bits(node.b));
        case Op::Xor: return call("xor", bits(node.a), bits(node.b));
        case Op::Ite: return call("ite", bits(node.a), bits(node.b), bits(node.c));
        case Op::Eq: return call("=", bits(node.a), bits(node.b));
        case Op::Ult: return call("bvult", vector(node.a), vector(node.b));
        case Op::Slt: return call("bvslt", vector(node.a), vector(node.b));
        case Op::UMulOverflow: return call("bvumulo", vector(node.a), vector(node.b));
        case Op::SMulOverflow: return call("bvsmulo", vector(node.a), vector(node.b));
        case Op::FEq: return call("fp.eq", number(node.a), number(node.b));
        case Op::FLt: return call("fp.lt", number(node.a), number(node.b));
        case Op::FIsNan: return call("fp.isNaN", number(node.a));
        default: return "";
        }
    }

    string vector_form(const Node &node) {
        static constexpr const char *kBinary[] = {"bvand", "bvor",   "bvxor",  "bvadd",  "bvsub",
                                                  "bvmul", "bvudiv", "bvsdiv", "bvurem", "bvsrem",
                                                  "bvshl", "bvlshr", "bvashr"};
        auto indexed = [](const char *function, auto... indexes) {
            return call("_", function, to_string(indexes)...);
        };
        auto value = static_cast<uint32_t>(node.value);
        switch (node.op) {
        case Op::Var: script.variables.push_back(value); return declare("v" + to_string(value), node.width);
        case Op::Not: return call("bvnot", vector(node.a));
        case Op::Ite: return call("ite", forms_[node.a].bits, vector(node.b), vector(node.c));
        case Op::ZExt: return call(indexed("zero_extend", node.width - terms_.width(node.a)), vector(node.a));
        case Op::SExt: return call(indexed("sign_extend", node.width - terms_.width(node.a)), vector(node.a));
        case Op::Extract: return call(indexed("extract", value + node.width - 1, value), vector(node.a));
        case Op::Concat: return call("concat", vector(node.a), vector(node.b));
        case Op::Table: return call(table_function(node), vector(node.a));
        case Op::FToSigned: return call(indexed("fp.to_sbv", node.width), "RTZ", forms_[node.a].number);
        case Op::FToUnsigned: return call(indexed("fp.to_ubv", node.width), "RTZ", forms_[node.a].number);
        default:
            return call(kBinary[static_cast<int>(node.op) - static_cast<int>(Op::And)], vector(node.a),
                        vector(node.b));
        }
    }

    string float_form(const Node &node, const string &bits) {
        static constexpr const char *kRoundings[] = {"RNE", "RNA", "RTP", "RTN", "RTZ"};
        auto number = [&](Term term) { return forms_[term].number; };
        string convert = "(_ to_fp" + precision(node.width);
        switch (node.op) {
        case Op::FAdd: return call("fp.add RNE", number(node.a), number(node.b));
        case Op::FSub: return call("fp.sub RNE", number(node.a), number(node.b));
        case Op::FMul: return call("fp.mul RNE", number(node.a), number(node.b));
        case Op::FDiv: return call("fp.div RNE", number(node.a), number(node.b));
        case Op::FSqrt: return call("fp.sqrt RNE", number(node.a));
        case Op::FFma: return call("fp.fma RNE", number(node.a), number(node.b), number(node.c));
        case Op::FRound: return call("fp.roundToIntegral", kRoundings[node.value], number(node.a));
        case Op::FConvert: return call(convert, "RNE", number(node.a));
        case Op::FFromSigned: return call(convert, "RNE", vector(node.a));
        case Op::FFromUnsigned:
            return call("(_ to_fp_unsigned" + precision(node.width), "RNE", vector(node.a));
        case Op::Ite: return call("ite", forms_[node.a].bits, number(node.b), number(node.c));
        default:
            return sign_operation(node) ? call(sign_operation(node), number(node.a)) : call(convert, bits);
        }
    }

    // A binary search among the table's runs of equal entries.
    string table_function(const Node &node) {
        unsigned index_width = terms_.width(node.a);
        string &function = tables_[{node.value, index_width, node.width}];
        if (!function.empty()) return function;
        std::span<const Bits> entries = terms_.entries(node);
        std::vector<std::pair<Bits, Bits>> runs;
        for (size_t i = 0; i <= entries.size() && i <= all_ones(index_width); i++) {
            Bits entry = i < entries.size() ? entries[i] : 0;
            if (runs.empty() || runs.back().second != entry) runs.emplace_back(i, entry);
        }
        auto search = [&](auto &self, std::span<const std::pair<Bits, Bits>> among) -> string {
            if (among.size() == 1) return literal(among[0].second, node.width);
            size_t half = among.size() / 2;
            return call("ite", call("bvult i", literal(among[half].first, index_width)),
                        self(self, among.first(half)), self(self, among.subspan(half)));
        };
        function = "t" + to_string(names_++);
        script.text += call("define-fun", function, "((i " + vector_sort(index_width) + "))",
                            vector_sort(node.width), search(search, runs));
        script.text += '\n';
        return function;
    }

    const Terms &terms_;
    std::unordered_map<Term, Forms> forms_;
    std::map<std::tuple<Bits, unsigned, unsigned>, string> tables_;
    unsigned names_ = 0;
};

} // namespace

Script to_smtlib(const Terms &terms, std::span<const Term> conditions) {
    return ScriptWriter(terms, conditions).script;
}

} // namespace opr
