#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "engine/decoder.hpp"
#include "terms/arithmetic.hpp"

namespace opr {

using Llvm = llvm::Instruction;

Comparison comparison_of(unsigned integer_predicate) {
    auto predicate = static_cast<llvm::CmpInst::Predicate>(integer_predicate);
    using llvm::ICmpInst;
    if (ICmpInst::isEquality(predicate)) return {Op::Eq, false, predicate == ICmpInst::ICMP_NE};
    return {ICmpInst::isSigned(predicate) ? Op::Slt : Op::Ult,
            ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate),
            ICmpInst::isGE(predicate) || ICmpInst::isLE(predicate)};
}

std::optional<Op> binary_op(unsigned llvm_opcode) {
    switch (llvm_opcode) {
    case Llvm::Add: return Op::Add;
    case Llvm::Sub: return Op::Sub;
    case Llvm::Mul: return Op::Mul;
    case Llvm::UDiv: return Op::UDiv;
    case Llvm::SDiv: return Op::SDiv;
    case Llvm::URem: return Op::URem;
    case Llvm::SRem: return Op::SRem;
    case Llvm::Shl: return Op::Shl;
    case Llvm::LShr: return Op::LShr;
    case Llvm::AShr: return Op::AShr;
    case Llvm::And: return Op::And;
    case Llvm::Or: return Op::Or;
    case Llvm::Xor: return Op::Xor;
    case Llvm::FAdd: return Op::FAdd;
    case Llvm::FSub: return Op::FSub;
    case Llvm::FMul: return Op::FMul;
    case Llvm::FDiv: return Op::FDiv;
    default: return std::nullopt;
    }
}

bool keeps_bits(unsigned llvm_opcode) {
    return llvm_opcode == Llvm::Trunc || llvm_opcode == Llvm::ZExt || llvm_opcode == Llvm::BitCast ||
           llvm_opcode == Llvm::PtrToInt || llvm_opcode == Llvm::IntToPtr;
}

Operand Decoder::compute(Op op, unsigned width, Operand a, Operand b, std::optional<Register> to) {
    static constexpr std::pair<Op, Opcode> kQuick[] = {
        {Op::Add, Opcode::Add}, {Op::Sub, Opcode::Sub}, {Op::Mul, Opcode::Mul},   {Op::And, Opcode::And},
        {Op::Or, Opcode::Or},   {Op::Xor, Opcode::Xor}, {Op::Eq, Opcode::Compare}};
    Instruction made{.opcode = Opcode::Compute,
                     .op = op,
                     .width = static_cast<uint8_t>(width),
                     .from = a.width,
                     .to = to ? *to : fresh(),
                     .a = a.at,
                     .b = operand_count(op) > 1 ? b.at : a.at,
                     .immediate = static_cast<uint64_t>(all_ones(width))};
    for (auto [slow, quick] : kQuick)
        if (slow == op) made.opcode = quick;
    emit(made);
    return {made.to, made.width};
}

Operand Decoder::resize(Operand value, unsigned width, bool is_signed, std::optional<Register> to) {
    if (width == value.width) {
        if (to) move(*to, {value});
        return {to.value_or(value.at), value.width};
    }
    Op op = width < value.width ? Op::Extract : is_signed ? Op::SExt : Op::ZExt;
    Operand resized = compute(op, width, value, {}, to);
    if (width <= 64) code_.instructions.back().opcode = Opcode::Resize;
    code_.instructions.back().flag = is_signed;
    return resized;
}

Instruction Decoder::comparison(const llvm::ICmpInst &compare) {
    Comparison how = comparison_of(compare.getPredicate());
    return {.opcode = Opcode::Compare,
            .op = how.op,
            .width = 1,
            .from = width_of(compare.getOperand(0)),
            .flag = how.negated,
            .to = result(&compare),
            .a = operand(compare.getOperand(how.swapped)).at,
            .b = operand(compare.getOperand(!how.swapped)).at};
}

void Decoder::operation(const llvm::Instruction &instruction) {
    unsigned opcode = instruction.getOpcode();
    auto nth = [&](unsigned i) { return operand(instruction.getOperand(i)); };
    // Vectors and long doubles can be moved about, but not computed with.
    if (opcode != Llvm::Load && opcode != Llvm::Store && opcode != Llvm::BitCast)
        for (llvm::Type *type : {instruction.getType(), instruction.getOperand(0)->getType()}) {
            if (type->isVectorTy()) throw Unmodelled{"no model for vectors"};
            if (type->isFloatingPointTy() && !type->isFloatTy() && !type->isDoubleTy())
                throw Unmodelled{"no model for long double"};
        }
    if (std::optional<Op> op = binary_op(opcode)) {
        compute(*op, width_of(&instruction), nth(0), nth(1), result(&instruction));
        return;
    }
    if (auto *converted = llvm::dyn_cast<llvm::CastInst>(&instruction)) return cast(*converted);
    switch (opcode) {
    case Llvm::ICmp:
        if (!is_decided_at_once(&instruction)) emit(comparison(llvm::cast<llvm::ICmpInst>(instruction)));
        return;
    case Llvm::FCmp: return float_comparison(llvm::cast<llvm::FCmpInst>(instruction));
    case Llvm::FNeg: {
        unsigned width = width_of(&instruction);
        compute(Op::Xor, width, nth(0), constant(sign_bit(width), width), result(&instruction));
        return;
    }
    case Llvm::FRem: return modelled(instruction, instruction.getType()->isFloatTy() ? "fmodf" : "fmod", 2);
    case Llvm::Freeze: return move(result(&instruction), operands(instruction.getOperand(0)));
    case Llvm::Select: {
        std::vector<Operand> yes = operands(instruction.getOperand(1)),
                             no = operands(instruction.getOperand(2));
        Register to = result(&instruction), condition = nth(0).at;
        for (size_t i = 0; i < yes.size(); i++)
            emit({.opcode = Opcode::Select,
                  .width = yes[i].width,
                  .to = to++,
                  .a = condition,
                  .b = yes[i].at,
                  .c = no[i].at});
        return;
    }
    case Llvm::ExtractValue:
    case Llvm::InsertValue: return aggregate(instruction);
    case Llvm::GetElementPtr: return element_address(llvm::cast<llvm::GetElementPtrInst>(instruction));
    case Llvm::Load: return access(Opcode::Load, instruction.getOperand(0), &instruction);
    case Llvm::Store: return access(Opcode::Store, instruction.getOperand(1), instruction.getOperand(0));
    case Llvm::Alloca: {
        uint64_t each =
            layout_.getTypeAllocSize(llvm::cast<llvm::AllocaInst>(instruction).getAllocatedType());
        auto *count = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0));
        Operand size = count ? constant(each * count->getZExtValue(), 64)
                             : compute(Op::Mul, 64, resize(nth(0), 64, false), constant(each, 64));
        return emit({.opcode = Opcode::Local, .to = result(&instruction), .a = size.at});
    }
    default: throw Unmodelled{std::string("no model for ") + instruction.getOpcodeName()};
    }
}

void Decoder::cast(const llvm::CastInst &instruction) {
    Operand value = operand(instruction.getOperand(0));
    unsigned opcode = instruction.getOpcode(), width = width_of(&instruction);
    if (keeps_bits(opcode) || opcode == Llvm::SExt) {
        resize(value, width, opcode == Llvm::SExt, result(&instruction));
        return;
    }
    if (opcode == Llvm::AddrSpaceCast) throw Unmodelled{"no model for address spaces"};
    Op op = opcode == Llvm::SIToFP   ? Op::FFromSigned
            : opcode == Llvm::UIToFP ? Op::FFromUnsigned
            : opcode == Llvm::FPToSI ? Op::FToSigned
            : opcode == Llvm::FPToUI ? Op::FToUnsigned
                                     : Op::FConvert;
    compute(op, width, value, {}, result(&instruction));
}

// A predicate's bits say for which of equal, greater, less and unordered it holds. One that holds for
// unordered operands is the negation of one that does not.
void Decoder::float_comparison(const llvm::FCmpInst &compare) {
    constexpr unsigned kEqual = 1, kGreater = 2, kLess = 4, kOrdered = 7, kUnordered = 8;
    Operand a = operand(compare.getOperand(0)), b = operand(compare.getOperand(1)), holds = constant(0, 1);
    bool negated = compare.getPredicate() & kUnordered;
    unsigned cases = (negated ? ~compare.getPredicate() : compare.getPredicate()) & kOrdered;
    auto either = [&](Operand more) { holds = compute(Op::Or, 1, holds, more); };
    if (cases == kOrdered) {
        either(compute(Op::FIsNan, 1, a));
        either(compute(Op::FIsNan, 1, b));
        negated = !negated;
    } else {
        if (cases & kLess) either(compute(Op::FLt, 1, a, b));
        if (cases & kGreater) either(compute(Op::FLt, 1, b, a));
        if (cases & kEqual) either(compute(Op::FEq, 1, a, b));
    }
    compute(Op::Xor, 1, holds, constant(negated, 1), result(&compare));
}

void Decoder::aggregate(const llvm::Instruction &instruction) {
    auto *insertion = llvm::dyn_cast<llvm::InsertValueInst>(&instruction);
    llvm::Type *type = instruction.getOperand(0)->getType();
    size_t first = 0;
    for (unsigned index :
         insertion ? insertion->getIndices() : llvm::cast<llvm::ExtractValueInst>(instruction).getIndices()) {
        for (unsigned i = 0; i < index; i++)
            first += members(type->getContainedType(type->isStructTy() ? i : 0)).size();
        type = type->getContainedType(type->isStructTy() ? index : 0);
    }
    std::vector<Operand> parts = operands(instruction.getOperand(0));
    if (insertion)
        std::ranges::copy(operands(instruction.getOperand(1)), &parts[first]);
    else
        parts = std::vector(&parts[first], &parts[first] + members(type).size());
    move(result(&instruction), parts);
}

void Decoder::element_address(const llvm::GetElementPtrInst &element) {
    Operand address = operand(element.getPointerOperand());
    uint64_t offset = 0;
    for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step) {
        auto *fixed = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand());
        if (llvm::StructType *record = step.getStructTypeOrNull()) {
            offset += layout_.getStructLayout(record)->getElementOffset(fixed->getZExtValue());
            continue;
        }
        uint64_t stride = layout_.getTypeAllocSize(step.getIndexedType());
        if (fixed) {
            offset += stride * fixed->getValue().sextOrTrunc(64).getZExtValue();
            continue;
        }
        Register index = resize(operand(step.getOperand()), 64, true).at, to = fresh();
        emit({.opcode = Opcode::Index, .to = to, .a = address.at, .b = index, .immediate = stride});
        address.at = to;
    }
    if (offset == 0 && !element.hasAllConstantIndices())
        code_.instructions.back().to = result(&element);
    else
        compute(Op::Add, 64, address, constant(offset, 64), result(&element));
}

void Decoder::access(Opcode opcode, const llvm::Value *pointer, const llvm::Value *value) {
    Register address = operand(pointer).at;
    std::vector<Operand> parts = operands(value);
    std::vector<Member> places = members(value->getType());
    for (size_t i = 0; i < parts.size(); i++) {
        // Memory holds whole bytes.
        auto stored = static_cast<uint8_t>((parts[i].width + 7) / 8 * 8);
        Instruction made{.opcode = opcode, .width = stored, .a = address, .immediate = places[i].offset};
        if (opcode == Opcode::Store)
            made.b = resize(parts[i], stored, false).at;
        else
            made.to = stored == parts[i].width ? parts[i].at : fresh();
        emit(made);
        if (opcode == Opcode::Load && stored != parts[i].width)
            resize({made.to, stored}, parts[i].width, false, parts[i].at);
    }
}

} // namespace opr
