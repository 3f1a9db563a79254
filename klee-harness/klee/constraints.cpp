// The script is read into terms of its own, since the marker and the output must not appear among the
// caller's. The conditions are then made again there, without their tags.
#include "klee/constraints.hpp"

#include <unordered_set>

#include "klee/request.h"

namespace opr {
namespace {

void append_bytes(Terms &terms, Term term, std::vector<Term> &bytes) {
    for (unsigned from = 0; from < terms.width(term); from += 8)
        bytes.push_back(terms.extract(term, from, 8));
}

[[noreturn]] void reject() { throw BadInput("KLEE's constraints are not in the expected form"); }

// The variables are the inputs, the marker, and then the bytes of the output.
class TaggedScript {
public:
    TaggedScript(const Terms &terms, View script, std::span<const Term> inputs, size_t most_output)
        : marker_(own_.variable(inputs.size(), 32)) {
        NamedArrays arrays;
        for (size_t i = 0; i < inputs.size(); i++) {
            Term variable = own_.variable(i, terms.width(inputs[i]));
            append_bytes(own_, variable, arrays["input"]);
            copies_[variable] = inputs[i];
        }
        append_bytes(own_, marker_, arrays["marker"]);
        for (size_t i = 0; i < most_output; i++)
            output_numbers_[arrays["output"].emplace_back(own_.variable(inputs.size() + 1 + i, 8))] = i;

        conjuncts_ = conjuncts(own_, own_.conjunction(from_smtlib(own_, script, arrays)));
    }

    Following copy_into(Terms &terms) {
        std::vector<Term> conditions, tags, untagged;
        for (Term conjunct : conjuncts_) {
            Node node = own_[conjunct];
            // KLEE writes `a || b` as `!(!a && !b)`.
            if (Node inner = own_[node.a]; node.op == Op::Not && inner.op == Op::And)
                node = {Op::Or, 1, own_.negate(inner.a), own_.negate(inner.b)};
            bool is_tagged = node.op == Op::Or && (tag_of(node.a) || tag_of(node.b));
            if (is_tagged && tag_of(node.a)) std::swap(node.a, node.b);
            if (is_tagged) {
                conditions.push_back(node.a);
                tags.push_back(tag_of(node.b));
            } else if (uint32_t tag = tag_of(conjunct)) {
                if (tag != OPR_KLEE_LAST_TAG) return Contradiction{tag - OPR_KLEE_SITES};
            } else {
                untagged.push_back(conjunct);
            }
        }
        // Those without a tag repeat those with one, unless a tag was not recognized.
        for (Term term : reachable(own_, untagged))
            if (term == marker_) reject();

        Followed followed{{}, {}, "klee"};
        std::vector<Term> bytes;
        for (size_t i = 0; i < conditions.size(); i++)
            if (tags[i] == OPR_KLEE_RESULT)
                bytes.push_back(conditions[i] = output_byte(conditions[i], bytes.size()));
        copy(terms, conditions);
        for (Term byte : bytes) followed.result.push_back(copies_[byte]);
        std::unordered_set<Term> seen{terms.constant(1, 1)};
        for (size_t i = 0; i < conditions.size(); i++) {
            Constraint constraint{copies_[conditions[i]], tags[i] - OPR_KLEE_SITES};
            if (tags[i] == OPR_KLEE_RESULT || !seen.insert(constraint.holds).second) continue;
            if (terms.is_constant(constraint.holds)) return Contradiction{constraint.site};
            followed.constraints.push_back(constraint);
        }
        return followed;
    }

private:
    // 0 unless this is `marker > tag`.
    uint32_t tag_of(Term term) const {
        const Node &node = own_[term];
        return node.op == Op::Ult && node.b == marker_ ? static_cast<uint32_t>(own_[node.a].value) : 0;
    }

    // What `output[number] == byte` says that byte is.
    Term output_byte(Term equality, size_t number) const {
        const Node &node = own_[equality];
        for (auto [output, byte] : {std::pair(node.a, node.b), std::pair(node.b, node.a)})
            if (auto found = output_numbers_.find(output);
                node.op == Op::Eq && found != output_numbers_.end() && found->second == number)
                return byte;
        reject();
    }

    void copy(Terms &terms, std::span<const Term> roots) {
        for (Term term : reachable(own_, roots)) {
            const Node &node = own_[term];
            if (copies_.contains(term)) continue;
            if (node.op == Op::Var) reject();
            auto of = [&](Term operand, unsigned nth) {
                return nth < operand_count(node.op) ? copies_[operand] : 0;
            };
            Term made = node.op == Op::Table ? terms.look_up(own_.entries(node), of(node.a, 0), node.width)
                                             : terms.make(node.op, node.width, of(node.a, 0), of(node.b, 1),
                                                          of(node.c, 2), node.value);
            copies_[term] = made;
        }
    }

    Terms own_;
    Term marker_;
    std::vector<Term> conjuncts_;
    std::unordered_map<Term, Term> copies_;
    std::unordered_map<Term, size_t> output_numbers_;
};

} // namespace

Following read_constraints(Terms &terms, View script, std::span<const Term> inputs, size_t most_output) {
    return TaggedScript(terms, script, inputs, most_output).copy_into(terms);
}

} // namespace opr
