// Reads the names and types of functions, and so of operators, from debug information.
#include <llvm/ADT/StringSwitch.h>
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
        if (variable && variable->getScope() == function.getSubprogram() && variable->getArg() == number &&
            !variable->getName().empty())
            return variable->getName().str();
    }
    return "argument" + std::to_string(number);
}

std::string spelling_of(const DIType *type) {
    if (!type) return "void";
    const auto *derived = dyn_cast<DIDerivedType>(type);
    switch (type->getTag()) {
    case dwarf::DW_TAG_pointer_type: return spelling_of(derived->getBaseType()) + " *";
    case dwarf::DW_TAG_reference_type: return spelling_of(derived->getBaseType()) + " &";
    case dwarf::DW_TAG_rvalue_reference_type: return spelling_of(derived->getBaseType()) + " &&";
    case dwarf::DW_TAG_const_type: return "const " + spelling_of(derived->getBaseType());
    case dwarf::DW_TAG_structure_type: return "struct " + type->getName().str();
    case dwarf::DW_TAG_union_type: return "union " + type->getName().str();
    case dwarf::DW_TAG_subroutine_type: return "function";
    default:
        return derived && type->getName().empty() ? spelling_of(derived->getBaseType())
                                                  : type->getName().str();
    }
}

// The classes of C++ that --export knows, by the start of their mangled names.
const char *kind_of_class(const DIType &type) {
    const auto *record = dyn_cast<DICompositeType>(&type);
    return StringSwitch<const char *>(record ? record->getIdentifier() : "")
        .Case("_ZTSNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "string")
        .Case("_ZTSSt17basic_string_viewIcSt11char_traitsIcEE", "string_view")
        .StartsWith("_ZTSSt8optionalI", record && !record->getTemplateParams().empty() ? "optional" : nullptr)
        .Default(nullptr);
}

// With its namespaces and classes, as in shop::Price::round.
std::string qualified_name(const DIScope &scope) {
    const DIScope *outer = scope.getScope();
    std::string before = isa_and_nonnull<DINamespace, DICompositeType>(outer) ? qualified_name(*outer) : "";
    return before + (before.empty() || scope.getName().empty() ? "" : "::") + scope.getName().str();
}

json::Value describe_type(const DIType *declared) {
    json::Object described{{"spelling", spelling_of(declared)}, {"const", false}};
    const DIType *type = declared;
    // Unlike an operator's, a plain function's op_date is only the number that it stands for.
    while (type && is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_volatile_type,
                                 dwarf::DW_TAG_restrict_type},
                                type->getTag())) {
        if (type->getTag() == dwarf::DW_TAG_const_type) described["const"] = true;
        type = cast<DIDerivedType>(type)->getBaseType();
    }
    if (!type) {
        described["kind"] = "void";
    } else if (type->getTag() == dwarf::DW_TAG_pointer_type) {
        described["kind"] = "pointer";
        described["target"] = describe_type(cast<DIDerivedType>(type)->getBaseType());
    } else if (is_contained({dwarf::DW_TAG_reference_type, dwarf::DW_TAG_rvalue_reference_type},
                            type->getTag())) {
        described["kind"] = type->getTag() == dwarf::DW_TAG_reference_type ? "reference" : "rvalue";
        described["target"] = describe_type(cast<DIDerivedType>(type)->getBaseType());
    } else if (const char *kind = kind_of_class(*type)) {
        described["kind"] = kind;
        if (StringRef(kind) == "optional")
            described["target"] =
                describe_type(cast<DICompositeType>(type)->getTemplateParams()[0]->getType());
    } else {
        std::string name = isa<DIDerivedType>(type) ? "" : type_name(type, false);
        described["kind"] = name.empty() ? "other" : name;
    }
    return described;
}

// A definition in C's old style gets a char or a short as an int, and a float as a double.
json::Value describe_parameter(const Function &function, unsigned number, const DIType *declared) {
    json::Value described = describe_type(declared);
    if (function.getSubprogram()->getType()->getTypeArray().size() != function.arg_size() + 1)
        return described;
    json::Value &kind = (*described.getAsObject())["kind"];
    const Type *passed = function.getArg(number - 1)->getType();
    if (passed->isDoubleTy() && kind == "float4") kind = "float8";
    for (const char *narrow : {"bool", "int1", "uint1", "int2", "uint2"})
        if (passed->isIntegerTy(32) && kind == narrow) kind = "int4";
    return described;
}

// Adds the signature, or else the problem that keeps the function from being an operator.
void describe_operator(const Function &function, json::Object &described) {
    const DISubprogram &program = *function.getSubprogram();
    auto reject = [&](const Twine &why) {
        described["problem"] = (program.getName() + " returns op_status, so it is an operator, but " + why +
                                "; make it static if it is a helper")
                                   .str();
    };
    DITypeRefArray types = program.getType()->getTypeArray();
    unsigned last = types.size() - 1;
    std::string result = last ? result_name(types[last]) : "";
    if (result.empty())
        return reject("its last parameter does not point to a result (" + choices(true) + ")");
    if (last - 1 > OPR_MAX_ARGUMENTS)
        return reject("it has more than " + Twine(OPR_MAX_ARGUMENTS) + " arguments");
    json::Array arguments;
    for (unsigned i = 1; i < last; i++) {
        std::string name = parameter_name(function, i), type = type_name(types[i], false);
        if (type.empty())
            return reject("its argument " + name + " is not " + choices(false) + ", passed by value");
        arguments.push_back(json::Object{{"name", name}, {"type", type}});
    }
    described["signature"] = json::Object{{"arguments", std::move(arguments)}, {"result", result}};
}

} // namespace

json::Value describe_function(const Function &function) {
    const DISubprogram &program = *function.getSubprogram();
    DITypeRefArray types = program.getType()->getTypeArray();
    const DIType *returned = types.size() ? types[0] : nullptr;
    json::Array parameters;
    // The list ends with an empty entry if the function takes variable arguments.
    for (unsigned i = 1; i < types.size() && types[i]; i++)
        parameters.push_back(json::Object{{"name", parameter_name(function, i)},
                                          {"type", describe_parameter(function, i, types[i])}});
    StringRef file = program.getFilename();
    file.consume_front("./");
    json::Object described{{"name", program.getName().str()},    {"qualified", qualified_name(program)},
                           {"symbol", function.getName().str()}, {"file", file.str()},
                           {"line", program.getLine()},          {"static", function.hasLocalLinkage()},
                           {"variadic", function.isVarArg()},    {"parameters", std::move(parameters)},
                           {"result", describe_type(returned)}};
    returned = resolved(returned);
    if (returned && returned->getName() == "op_status" && !function.hasLocalLinkage())
        describe_operator(function, described);
    return described;
}

} // namespace opr
