// Path constraints joined with one domain for each argument, and sorted by how they can be solved.
//
// A variable is a number or one byte of a text. Variables that must be equal share a cell. A condition on
// one variable narrows its cell's set, exactly. What is left over is for the sampler, or failing that for
// SMT. For two texts `a` and `b` of two bytes each:
//
//   a[0] == b[0]    the two variables share cell 0
//   a[0] >= 'x'     cell 0 keeps the bytes from 'x' up
//   a[1] < b[1]     is left over, and makes cells 1 and 2 "entangled"
//
// The assignment {'y', 'c', 'k'} then spells a = "yc" and b = "yk".
#pragma once

#include "engine/engine.hpp"
#include "footprint/footprint.hpp"
#include "search/budget.hpp"
#include "search/ranks.hpp"

namespace opr {

// One value for each cell: a byte, or a number's rank.
using Assignment = std::vector<Wide>;

struct Cell {
    Type type; // Of its argument. A cell of a type that varies in length is one byte.
    uint8_t scale = 0;
    uint32_t variable;           // The first of its variables.
    uint32_t site = OPR_NO_SITE; // Of the last constraint that narrowed it.
    uint32_t neighbours = 0;     // How many left-over constraints say only that it differs from another cell.
    bool entangled = false;      // Whether any other left-over constraint has it.
    ByteSet bytes{};             // What a byte may be.
    ByteSet readable{};          // Those of `bytes` that keep the text as readable as it can be.
    Ranks ranks{};               // What a number may be.

    bool is_byte() const { return is_bytes(type); }
    Bits size() const { return is_byte() ? bytes.size() : ranks.size(); }
    bool has(Wide value) const {
        return is_byte() ? bytes.has(static_cast<uint8_t>(value)) : ranks.has(value);
    }
    Wide nth(Bits index) const {
        return is_byte() ? bytes.nth(static_cast<unsigned>(index)) : ranks.nth(index);
    }
};

// The variables of arguments with these lengths, numbered through all of the arguments.
class Variables {
public:
    Variables(std::span<const Type> types, std::span<const Domain *const> domains);

    uint32_t size() const { return starts_.back(); }
    uint32_t first(size_t argument) const { return starts_[argument]; }
    uint32_t count(size_t argument) const { return starts_[argument + 1] - starts_[argument]; }
    size_t argument_of(uint32_t variable) const;
    Term term(Terms &terms, uint32_t variable) const;
    std::vector<Term> terms_of(Terms &terms, size_t argument) const;

    const std::span<const Type> types;

private:
    std::vector<uint32_t> starts_{0};
};

class Problem {
public:
    Problem(Terms &all_terms, std::span<const Type> types, std::vector<const Domain *> argument_domains,
            std::span<const Constraint> path, Budget &to_spend);

    // Set if the sets alone show that there is no solution: the constraints to blame.
    const std::optional<std::vector<uint32_t>> &conflict() const { return conflict_; }
    uint32_t cell_of(uint32_t variable) const { return cell_of_[variable]; }
    uint32_t cell_of(size_t argument, size_t byte) const {
        return cell_of_[variables.first(argument) + byte];
    }
    // Writes the encoded arguments that the assignment stands for.
    void spell(const Assignment &assignment, StandIn &stand_in) const;
    // Gives the argument's cells this value, which has the argument's length.
    void assign(size_t argument, View value, Assignment &assignment) const;
    // The argument's cells, each once and in order.
    std::vector<uint32_t> cells_of(size_t argument) const;
    // The condition that the argument has this value.
    Term is_value(size_t argument, View value) const;
    // The path's constraints as they were given, and then the domains': the whole problem, for SMT.
    std::vector<Constraint> in_full() const;

    Terms &terms;
    Budget &budget; // Pays for all work on this problem.
    const std::vector<const Domain *> domains;
    const Variables variables;
    std::vector<Cell> cells;
    std::vector<Constraint> left_over;

private:
    void classify(std::span<const Constraint> constraints);
    void narrow(Cell &cell, const ByteSet &bytes, const Ranks &ranks, uint32_t site);
    uint32_t root(uint32_t variable);
    void merge_cells();
    void mark_left_over();
    void plan_readable();

    std::span<const Constraint> path_;
    std::vector<Constraint> of_domains_; // Luhn checks and custom formulas.
    std::vector<uint32_t> cell_of_;
    std::optional<std::vector<uint32_t>> conflict_;
};

} // namespace opr
