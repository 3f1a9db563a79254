// SMT-LIB to terms: commands, names, literals and arrays. smtlib_functions.cpp has the other functions.
#include <algorithm>
#include <deque>

#include "terms/sexpr.hpp"
#include "terms/smtlib_functions.hpp"

namespace opr {
namespace {

using Sort = Sorted::Sort;

// A larger index is cut down to this, so that it cannot wrap around to a valid one.
constexpr unsigned kLargestIndex = 1 << 20;

Bits parse_digits(std::string_view digits, unsigned base) {
    if (digits.empty()) reject_smtlib("a number without digits");
    Bits value = 0;
    for (char c : digits) {
        size_t digit = std::string_view("0123456789abcdef").find(static_cast<char>(c | 0x20));
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            reject_smtlib("a number that cannot be read");
    }
    return value;
}

class ScriptReader {
public:
    explicit ScriptReader(Terms &terms) : t_(terms) {}

    void bind(std::string_view name, Sorted meaning) { names_[name].push_back(meaning); }

    Sorted add_array(std::vector<Term> bytes) {
        contents_.push_back(std::move(bytes));
        arrays_.push_back({&contents_.back()});
        return {Sort::Array, static_cast<uint32_t>(arrays_.size() - 1)};
    }

    std::vector<Term> read(std::string_view script) {
        std::vector<Sexpr> commands = parse_sexprs(script);
        std::vector<Term> assertions;
        for (const Sexpr &command : commands) {
            if (command.head() == "declare-fun" || command.head() == "declare-const") declare(command);
            if (command.head() == "define-fun") define(command);
            if (command.head() != "assert") continue;
            // The entries of constant arrays come first, so that each is complete before it is read.
            if (spell_out(command[1])) continue;
            Term condition = term(command[1]);
            if (t_.width(condition) != 1) reject_smtlib("an assertion that is not a condition");
            assertions.push_back(condition);
        }
        return assertions;
    }

private:
    // Some bytes, or another array with one byte stored in it.
    struct Array {
        std::vector<Term> *bytes = nullptr;
        uint32_t below = 0;
        Term index = 0, value = 0;
        bool spelled_out = false;
    };

    void declare(const Sexpr &command) {
        std::vector<Sorted> &meanings = names_[command[1].atom];
        const Sexpr &sort = command.items.back();
        if (meanings.empty() && sort.head() == "Array") {
            meanings.push_back(add_array({}));
            arrays_.back().spelled_out = true;
        }
        if (meanings.empty() || sort.items.size() < 3 || meanings.back().sort == Sort::Array) return;
        Bits width = parse_digits(sort[2].atom, 10);
        if (sort[1].atom == "FloatingPoint") {
            width += parse_digits(sort[3].atom, 10);
            meanings.back().sort = Sort::Float;
        }
        if (width != t_.width(meanings.back().id))
            reject_smtlib("the name " + std::string(command[1].atom) + " with the wrong width");
    }

    void define(const Sexpr &command) {
        if (!command[2].items.empty()) reject_smtlib("a definition with parameters");
        bind(command[1].atom, evaluate(command[4]));
    }

    // Takes in `(= (select array 3) 42)`, or a conjunction of such, if nobody gave that array a meaning.
    bool spell_out(const Sexpr &fact) {
        if (fact.head() == "and" && spell_out(fact[1]))
            return std::all_of(fact.items.begin() + 2, fact.items.end(), [&](const Sexpr &next) {
                if (!spell_out(next)) reject_smtlib("a condition among the entries of an array");
                return true;
            });
        if (fact.head() != "=" || fact[1].head() != "select" || fact[1][1].is_list()) return false;
        Sorted array = evaluate(fact[1][1]);
        if (array.sort != Sort::Array || !arrays_[array.id].spelled_out) return false;
        Term index = term(fact[1][2]);
        std::vector<Term> &bytes = *arrays_[array.id].bytes;
        if (!t_.is_constant(index) || t_[index].value != bytes.size()) return false;
        bytes.push_back(byte(fact[2]));
        return true;
    }

    Term term(const Sexpr &expression) {
        Sorted value = evaluate(expression);
        if (value.sort != Sort::Bits) reject_smtlib("a value of the wrong sort");
        return value.id;
    }

    Term byte(const Sexpr &expression) {
        Term value = term(expression);
        if (t_.width(value) != 8) reject_smtlib("an array whose entries are not bytes");
        return value;
    }

    Sorted literal(Bits value, Bits width) {
        if (width < 1 || width > 128) reject_smtlib("a bit-vector of more than 128 bits");
        return {Sort::Bits, t_.constant(value, static_cast<unsigned>(width))};
    }

    Sorted evaluate(const Sexpr &expression) {
        if (!expression.is_list()) return atom(expression.atom);
        std::string_view head = expression.head();
        if (head == "let") return let(expression);
        if (head == "!") return evaluate(expression[1]);
        if (head == "select" || head == "store") return access(expression);
        if (head == "_" && expression[1].atom.starts_with("bv"))
            return literal(parse_digits(expression[1].atom.substr(2), 10),
                           parse_digits(expression[2].atom, 10));
        std::vector<Sorted> operands;
        if (head != "_")
            for (size_t i = 1; i < expression.items.size(); i++) operands.push_back(evaluate(expression[i]));
        return apply(head == "_" ? expression : expression[0], operands);
    }

    [[gnu::noinline]] Sorted apply(const Sexpr &function, std::span<const Sorted> operands) {
        std::vector<unsigned> indexes;
        for (size_t i = 2; i < function.items.size(); i++)
            indexes.push_back(
                static_cast<unsigned>(std::min<Bits>(parse_digits(function[i].atom, 10), kLargestIndex)));
        return apply_smtlib(t_, function.is_list() ? function[1].atom : function.atom, indexes, operands);
    }

    [[gnu::noinline]] Sorted atom(std::string_view text) {
        if (text.starts_with("#x")) return literal(parse_digits(text.substr(2), 16), 4 * (text.size() - 2));
        if (text.starts_with("#b")) return literal(parse_digits(text.substr(2), 2), text.size() - 2);
        auto found = names_.find(text);
        return found != names_.end() && !found->second.empty() ? found->second.back()
                                                               : apply_smtlib(t_, text, {}, {});
    }

    Sorted let(const Sexpr &expression) {
        const std::vector<Sexpr> &bindings = expression[1].items;
        std::vector<Sorted> values;
        for (const Sexpr &binding : bindings) values.push_back(evaluate(binding[1]));
        for (size_t i = 0; i < values.size(); i++) bind(bindings[i][0].atom, values[i]);
        Sorted result = evaluate(expression[2]);
        for (const Sexpr &binding : bindings) names_[binding[0].atom].pop_back();
        return result;
    }

    Sorted access(const Sexpr &expression) {
        Sorted array = evaluate(expression[1]);
        if (array.sort != Sort::Array) reject_smtlib("an index into something that is not an array");
        Term index = t_.resize(term(expression[2]), 32);
        if (expression.head() == "select") return {Sort::Bits, select(array.id, index)};
        Term value = byte(expression[3]);
        arrays_.push_back({nullptr, array.id, index, value});
        return {Sort::Array, static_cast<uint32_t>(arrays_.size() - 1)};
    }

    [[gnu::noinline]] Term select(uint32_t array, Term index) {
        std::vector<const Array *> stores;
        for (; !arrays_[array].bytes; array = arrays_[array].below) stores.push_back(&arrays_[array]);
        const std::vector<Term> &bytes = *arrays_[array].bytes;
        Term value = t_.constant(0, 8);
        auto [low, high] = t_.unsigned_bounds(index);
        if (low != high && std::ranges::all_of(bytes, [&](Term entry) { return t_.is_constant(entry); })) {
            std::vector<Bits> entries;
            for (Term entry : bytes) entries.push_back(t_[entry].value);
            value = t_.look_up(entries, index, 8);
        } else {
            for (Bits at = low; at <= high && at < bytes.size(); at++)
                value = t_.choose(t_.apply(Op::Eq, index, t_.constant(at, 32)), bytes[at], value);
        }
        for (auto store = stores.rbegin(); store != stores.rend(); ++store)
            value = t_.choose(t_.apply(Op::Eq, index, (*store)->index), (*store)->value, value);
        return value;
    }

    Terms &t_;
    std::unordered_map<std::string_view, std::vector<Sorted>> names_; // The innermost meaning is last.
    std::deque<std::vector<Term>> contents_;
    std::vector<Array> arrays_;
};

} // namespace

std::vector<Term> from_smtlib(Terms &terms, std::string_view script, std::span<const std::string> names,
                              std::span<const Term> meanings) {
    ScriptReader reader(terms);
    for (size_t i = 0; i < names.size(); i++) reader.bind(names[i], {Sort::Bits, meanings[i]});
    return reader.read(script);
}

std::vector<Term> from_smtlib(Terms &terms, std::string_view script, const NamedArrays &arrays) {
    ScriptReader reader(terms);
    for (const auto &[name, bytes] : arrays) reader.bind(name, reader.add_array(bytes));
    return reader.read(script);
}

} // namespace opr
