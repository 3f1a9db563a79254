#include "effects/names.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace opr {
namespace {

using Source = messages::EffectSource;

const NamedValue kUnnamed{"memory"};
constexpr int kMostParts = 256;

// Without typedefs and qualifiers.
const DIType *plain(const DIType *type) {
    while (const auto *derived = dyn_cast_or_null<DIDerivedType>(type)) {
        if (derived->getTag() == dwarf::DW_TAG_pointer_type ||
            derived->getTag() == dwarf::DW_TAG_reference_type)
            break;
        type = derived->getBaseType();
    }
    return type;
}

std::optional<NamedValue> variable_at(Value *storage) {
    if (auto *global = dyn_cast<GlobalVariable>(storage)) {
        SmallVector<DIGlobalVariableExpression *> described;
        global->getDebugInfo(described);
        if (described.empty() || described[0]->getVariable()->getName().empty()) return std::nullopt;
        return NamedValue{described[0]->getVariable()->getName().str(),
                          described[0]->getVariable()->getType()};
    }
    SmallVector<DbgVariableIntrinsic *> described;
    findDbgUsers(described, storage);
    if (described.empty()) return std::nullopt;
    return NamedValue{described[0]->getVariable()->getName().str(), described[0]->getVariable()->getType()};
}

NamedValue dereferenced(const NamedValue &pointer) {
    const auto *type = dyn_cast_or_null<DIDerivedType>(plain(pointer.type));
    if (!type) return kUnnamed;
    return {(type->getTag() == dwarf::DW_TAG_pointer_type ? "*" : "") + pointer.name, type->getBaseType()};
}

NamedValue member_of(const NamedValue &whole, const DIDerivedType &member) {
    std::string start = whole.name.starts_with('*') ? whole.name.substr(1) + "->" : whole.name + ".";
    return {start + member.getName().str(), member.getBaseType()};
}

NamedValue member_at(const NamedValue &whole, uint64_t offset_in_bits) {
    const auto *record = dyn_cast_or_null<DICompositeType>(plain(whole.type));
    if (!record) return kUnnamed;
    for (const DINode *element : record->getElements()) {
        const auto *member = dyn_cast<DIDerivedType>(element);
        if (!member || member->getTag() != dwarf::DW_TAG_member ||
            member->getOffsetInBits() != offset_in_bits)
            continue;
        return member_of(whole, *member);
    }
    return kUnnamed;
}

bool is_zero(const Value *index) { return isa<Constant>(index) && cast<Constant>(index)->isNullValue(); }

std::string subscript(const Value *index) {
    const auto *number = dyn_cast<ConstantInt>(index);
    return "[" + (number ? std::to_string(number->getSExtValue()) : "...") + "]";
}

NamedValue part_of(NamedValue value, const GEPOperator &address, const DataLayout &layout) {
    for (auto step = gep_type_begin(address); step != gep_type_end(address) && value.type; ++step) {
        const Value *index = step.getOperand();
        const auto *array = dyn_cast_or_null<DICompositeType>(plain(value.type));
        bool is_array = array && array->getTag() == dwarf::DW_TAG_array_type;
        if (StructType *record = step.getStructTypeOrNull()) {
            auto field = static_cast<unsigned>(cast<ConstantInt>(index)->getZExtValue());
            value = member_at(value, layout.getStructLayout(record)->getElementOffsetInBits(field));
        } else if (step != gep_type_begin(address)) {
            value = {value.name + subscript(index), is_array ? array->getBaseType() : value.type};
        } else if (address.getNumIndices() == 1 || !is_zero(index)) {
            // The first index steps over whole values: `*p` becomes `p[2]`, and so does a decayed `p[0]`.
            if (value.name.starts_with('*')) value.name.erase(0, 1);
            if (value.name.ends_with("[0]")) value.name.resize(value.name.rfind('['));
            value.name += subscript(index);
        }
    }
    return value;
}

uint64_t size_of(const DIType *type) { return plain(type) ? plain(type)->getSizeInBits() / 8 : 0; }

bool has_tag(const DIType *type, dwarf::Tag tag) { return plain(type) && plain(type)->getTag() == tag; }

bool is_record(const DIType *type) {
    return has_tag(type, dwarf::DW_TAG_structure_type) || has_tag(type, dwarf::DW_TAG_class_type);
}

Source::Spelling spelling_of_part(const DIType *type) {
    if (has_tag(type, dwarf::DW_TAG_pointer_type)) return Source::POINTER;
    if (has_tag(type, dwarf::DW_TAG_enumeration_type)) return Source::SIGNED;
    const auto *basic = dyn_cast_or_null<DIBasicType>(plain(type));
    if (!basic) return Source::BYTES;
    switch (basic->getEncoding()) {
    case dwarf::DW_ATE_float:
        return size_of(type) == sizeof(float) || size_of(type) == sizeof(double) ? Source::FLOAT
                                                                                 : Source::BYTES;
    case dwarf::DW_ATE_signed: return Source::SIGNED;
    case dwarf::DW_ATE_signed_char:
    case dwarf::DW_ATE_unsigned_char: return Source::CHARACTER;
    case dwarf::DW_ATE_boolean:
    case dwarf::DW_ATE_unsigned: return Source::UNSIGNED;
    default: return Source::BYTES;
    }
}

// As "[1][2]", for the element that is number `position` in memory.
std::string subscripts(const DICompositeType &array, uint64_t position) {
    std::string text;
    DINodeArray dimensions = array.getElements();
    for (unsigned i = dimensions.size(); i > 1; i--) {
        const auto *range = dyn_cast<DISubrange>(dimensions[i - 1]);
        const auto *count = range ? range->getCount().dyn_cast<ConstantInt *>() : nullptr;
        if (!count || count->isZero()) return "[...]";
        text.insert(0, "[" + std::to_string(position % count->getZExtValue()) + "]");
        position /= count->getZExtValue();
    }
    return "[" + std::to_string(position) + "]" + text;
}

void add_parts_at(Source &source, const NamedValue &value, uint64_t offset) {
    if (source.parts_size() == kMostParts) return;
    const auto *composite = dyn_cast_or_null<DICompositeType>(plain(value.type));
    const DIType *element =
        has_tag(value.type, dwarf::DW_TAG_array_type) ? composite->getBaseType() : nullptr;
    if (is_record(value.type)) {
        for (const DINode *each : composite->getElements()) {
            const auto *member = dyn_cast<DIDerivedType>(each);
            if (member && member->getTag() == dwarf::DW_TAG_member && !member->isBitField() &&
                !member->isStaticMember())
                add_parts_at(source, member_of(value, *member), offset + member->getOffsetInBits() / 8);
        }
    } else if (size_of(element) > 0 && spelling_of_part(element) != Source::CHARACTER) {
        uint64_t count = std::min<uint64_t>(size_of(value.type) / size_of(element), kMostParts);
        for (uint64_t i = 0; i < count; i++)
            add_parts_at(source, {value.name + subscripts(*composite, i), element},
                         offset + i * size_of(element));
    } else {
        Source::Part &part = *source.add_parts();
        part.set_offset(offset);
        part.set_size(size_of(value.type));
        part.set_name(value.name);
        part.set_spelling(spelling_of_part(value.type));
    }
}

} // namespace

void add_parts(Source &source, const NamedValue &whole) {
    if (is_record(whole.type) || has_tag(whole.type, dwarf::DW_TAG_array_type))
        add_parts_at(source, whole, 0);
}

bool is_users(const Function &function) {
    const DISubprogram *described = function.getSubprogram();
    if (!described || function.isDeclaration() || described->isArtificial()) return false;
    StringRef file = described->getFilename();
    file.consume_front("./");
    return !file.starts_with("/") && !file.starts_with("opr_support/");
}

std::optional<NamedValue> target_of(Value *pointer, const DataLayout &layout) {
    if (isa<AllocaInst, GlobalVariable>(pointer)) return variable_at(pointer);
    if (isa<Argument>(pointer)) return variable_at(pointer).value_or(kUnnamed);
    if (auto *address = dyn_cast<GEPOperator>(pointer)) {
        std::optional<NamedValue> whole = target_of(address->getPointerOperand(), layout);
        return whole ? std::optional(part_of(*whole, *address, layout)) : std::nullopt;
    }
    auto *load = dyn_cast<LoadInst>(pointer);
    return load ? dereferenced(target_of(load->getPointerOperand(), layout).value_or(kUnnamed)) : kUnnamed;
}

std::optional<NamedValue> parameter_of(Argument &argument) {
    for (User *user : argument.users())
        if (auto *store = dyn_cast<StoreInst>(user); store && store->getValueOperand() == &argument)
            return target_of(store->getPointerOperand(), argument.getParent()->getParent()->getDataLayout());
    return std::nullopt;
}

Source::Spelling spelling_of(const llvm::Type &type, const DIType *declared) {
    if (type.isPointerTy()) return Source::POINTER;
    if (type.isFloatTy() || type.isDoubleTy()) return Source::FLOAT;
    if (!type.isIntegerTy()) return Source::BYTES;
    const auto *basic = dyn_cast_or_null<DIBasicType>(plain(declared));
    if (type.isIntegerTy(8) && !(basic && basic->getEncoding() == dwarf::DW_ATE_boolean))
        return Source::CHARACTER;
    return basic && basic->getSignedness() == DIBasicType::Signedness::Unsigned ? Source::UNSIGNED
                                                                                : Source::SIGNED;
}

} // namespace opr
