// Collects what cannot be built, so that all of it is reported at once, with the operators that it concerns.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "instrumenter/instrumenter.hpp"
#include "instrumenter/library_uses.hpp"
#include "instrumenter/link.hpp"

using namespace llvm;

namespace opr {
namespace {

struct Refusal {
    Place place;
    std::string why;
    // The functions that lead to it.
    std::set<std::string> callers;
};

std::vector<Refusal> refusals;

Refusal locate(const Function &function, const Instruction *at) {
    Refusal refusal{place_of(function, at), "", {}};
    SetVector<const Value *> found;
    found.insert(&function);
    for (size_t next = 0; next < found.size(); next++) {
        const Value *value = found[next];
        if (isa<Function>(value)) refusal.callers.insert(value->getName().str());
        // The records of globals are chained to each other, which says nothing of who reaches what.
        if (value->getName().starts_with("opr.record")) continue;
        for (const User *user : value->users()) {
            const auto *instruction = dyn_cast<Instruction>(user);
            found.insert(instruction ? instruction->getFunction() : user);
            // Code without lines is blamed on the nearest line that leads to it.
            if (instruction && !refusal.place.line)
                refusal.place = place_of(*instruction->getFunction(), instruction);
        }
    }
    return refusal;
}

json::Object describe(const Refusal &refusal, ArrayRef<std::string> operators) {
    json::Array concerned;
    for (const std::string &symbol : operators)
        if (refusal.callers.contains(symbol)) concerned.push_back(symbol);
    if (concerned.empty() || refusal.callers.contains(kInitialize.str())) concerned = json::Array(operators);
    return json::Object{
        {"file", refusal.place.file}, {"line", refusal.place.line}, {"operators", std::move(concerned)}};
}

} // namespace

void refuse(const Function &function, const Instruction *at, const Twine &why) {
    refusals.push_back(locate(function, at));
    refusals.back().why = why.str();
}

void refuse_all(const Place &place, const Twine &why) { refusals.push_back({place, why.str(), {}}); }

bool has_refused() { return !refusals.empty(); }

json::Array describe_refusals(ArrayRef<std::string> operators) {
    json::Array described;
    for (const Refusal &refusal : refusals) {
        json::Object entry = describe(refusal, operators);
        entry["why"] = refusal.why;
        described.push_back(std::move(entry));
    }
    return described;
}

json::Object describe_use(const Instruction &use, ArrayRef<std::string> operators) {
    return describe(locate(*use.getFunction(), &use), operators);
}

} // namespace opr
