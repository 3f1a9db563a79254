// Reads the operators' names and types from debug information.
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrumenter/instrumenter.hpp"
#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

std::string declaration_of(unsigned code, bool is_result) {
    return std::string(opr_row_of(code)->c_type) + (is_result && opr_varies_in_length(code) ? "_buf" : "");
}

// What an operator may declare in this place, for an error message.
std::string choices(bool is_result) {
    std::string listed = "a number";
    for (unsigned code = 1; code <= OPR_LAST_TYPE; code++) {
        std::string name = declaration_of(code, is_result);
        if (name.starts_with("op_")) listed += ", " + name;
    }
    return listed + " or bool";
}

// The type that operator.h gives this name, as an argument or as what a result's pointer points to.
const opr_type_row *row_declared_as(StringRef name, bool is_result) {
    for (unsigned code = 1; code <= OPR_LAST_TYPE; code++)
        if (name.starts_with("op_") && name == declaration_of(code, is_result)) return opr_row_of(code);
    return nullptr;
}

// Goes through qualifiers and typedefs, and stops at a typedef of operator.h.
const DIType *resolved(const DIType *type) {
    while (const auto *derived = dyn_cast_or_null<DIDerivedType>(type)) {
        StringRef name = derived->getName();
        bool is_ours = name == "op_status" || row_declared_as(name, false) || row_declared_as(name, true);
        if (derived->getTag() == dwarf::DW_TAG_pointer_type || is_ours) break;
        type = derived->getBaseType();
    }
    return type;
}

// The name of the type in the table; empty if an operator cannot have it in this place.
std::string type_name(const DIType *declared, bool is_result) {
    const DIType *type = resolved(declared);
    if (!type) return "";
    if (type->getTag() == dwarf::DW_TAG_typedef) {
        const opr_type_row *row = row_declared_as(type->getName(), is_result);
        return row ? row->name : "";
    }
    uint64_t size = type->getSizeInBits() / 8;
    if (size > 8) return "";
    if (type->getTag() == dwarf::DW_TAG_enumeration_type) return "int" + std::to_string(size);
    const auto *basic = dyn_cast<DIBasicType>(type);
    switch (basic ? basic->getEncoding() : 0) {
    case dwarf::DW_ATE_boolean: return "bool";
    case dwarf::DW_ATE_float: return size >= 4 ? "float" + std::to_string(size) : "";
    case dwarf::DW_ATE_signed:
    case dwarf::DW_ATE_signed_char: return "int" + std::to_string(size);
    case dwarf::DW_ATE_unsigned:
    case dwarf::DW_ATE_unsigned_char: return "uint" + std::to_string(size);
    default: return "";
    }
}

std::string result_name(const DIType *parameter) {
    const auto *pointer = dyn_cast_or_null<DIDerivedType>(resolved(parameter));
    if (!pointer || pointer->getTag() != dwarf::DW_TAG_pointer_type) return "";
    return type_name(pointer->getBaseType(), true);
}

std::string parameter_name(const Function &function, unsigned number) {
    for (const Instruction &instruction : instructions(function)) {
        const auto *declare = dyn_cast<DbgVariableIntrinsic>(&instruction);
        const DILocalVariable *variable = declare ? declare->getVariable() : nullptr;
        if (variable && variable->getArg() == number && !variable->getName().empty())
            return variable->getName().str();
    }
    return "argument" + std::to_string(number);
}

} // namespace

std::vector<Function *> find_operators(Module &module) {
    std::vector<Function *> found;
    for (Function &function : module) {
        if (function.isDeclaration() || function.hasLocalLinkage() || !function.getSubprogram()) continue;
        DITypeRefArray types = function.getSubprogram()->getType()->getTypeArray();
        const DIType *returned = types.size() ? resolved(types[0]) : nullptr;
        if (returned && returned->getName() == "op_status") found.push_back(&function);
    }
    sort(found, [](const Function *a, const Function *b) { return a->getName() < b->getName(); });
    return found;
}

json::Value describe_operator(const Function &function) {
    auto reject = [&](const Twine &why) {
        refuse(function, nullptr,
               function.getName() + " returns op_status, so it is an operator, but " + why +
                   "; make it static if it is a helper");
    };
    const DISubprogram &program = *function.getSubprogram();
    DITypeRefArray types = program.getType()->getTypeArray();
    unsigned last = types.size() - 1;
    std::string result = last ? result_name(types[last]) : "";
    if (result.empty()) reject("its last parameter does not point to a result (" + choices(true) + ")");
    if (last - 1 > OPR_MAX_ARGUMENTS) reject("it has more than " + Twine(OPR_MAX_ARGUMENTS) + " arguments");
    json::Array arguments;
    for (unsigned i = 1; i < last; i++) {
        std::string name = parameter_name(function, i), type = type_name(types[i], false);
        if (type.empty()) reject("its argument " + name + " is not " + choices(false) + ", passed by value");
        arguments.push_back(json::Object{{"name", name}, {"type", type}});
    }
    StringRef file = program.getFilename();
    file.consume_front("./");
    return json::Object{{"name", function.getName().str()},
                        {"arguments", std::move(arguments)},
                        {"result", result},
                        {"file", file.str()},
                        {"line", program.getLine()}};
}

} // namespace opr
