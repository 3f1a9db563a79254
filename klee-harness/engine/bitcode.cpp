#include "engine/bitcode.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/MemoryBuffer.h>

#include "common/process.hpp"
#include "engine/decoder.hpp"
#include "engine/optimize.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

constexpr size_t kLargestBitcode = 1u << 30, kLargestGlobal = 1u << 26;

Bits to_bits(const llvm::APInt &number) {
    if (number.getBitWidth() > 128) throw Unmodelled{"no model for integers of more than 128 bits"};
    llvm::APInt wide = number.zext(128);
    return Bits{wide.extractBitsAsZExtValue(64, 64)} << 64 | wide.extractBitsAsZExtValue(64, 0);
}

} // namespace

struct Bitcode::Loaded {
    struct Static {
        llvm::GlobalObject *global = nullptr;
        std::unique_ptr<Code> code = nullptr;
        std::unique_ptr<Image> image = nullptr;
    };
    Bytes file;
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module;
    Optimizer optimizer;
    std::vector<Static> statics = std::vector<Static>(1);
    llvm::DenseMap<const llvm::GlobalObject *, uint32_t> numbers;
};

Bitcode::Bitcode(const std::string &path) : loaded_(std::make_unique<Loaded>()) {
    loaded_->file = read_file(path, kLargestBitcode);
    auto module = llvm::getLazyBitcodeModule({loaded_->file, "pack"}, loaded_->context, true);
    if (!module)
        throw BadInput("cannot read " + path + ": " + llvm::toString(module.takeError()),
                       "make the pack again with `opreplay build`");
    loaded_->module = std::move(*module);
    for (llvm::GlobalObject &global : loaded_->module->global_objects()) {
        loaded_->numbers[&global] = statics();
        loaded_->statics.push_back({&global});
    }
}

Bitcode::~Bitcode() = default;

uint32_t Bitcode::statics() const { return static_cast<uint32_t>(loaded_->statics.size()); }

uint64_t Bitcode::function_address(const std::string &name) const {
    llvm::Function *function = loaded_->module->getFunction(name);
    if (!function)
        throw BadInput("the pack's bitcode lacks " + name, "make the pack again with `opreplay build`");
    return static_cast<uint64_t>(value_of(*function));
}

std::optional<std::string> Bitcode::modelled_call_at(uint32_t site) const {
    return loaded_->optimizer.modelled_call_at(site);
}

const Code &Bitcode::code(uint64_t address) {
    uint64_t object = object_at(address);
    Loaded::Static &entry =
        loaded_->statics[object < statics() && address == address_of(object) ? object : 0];
    if (entry.code) return *entry.code;
    auto *function = llvm::dyn_cast_or_null<llvm::Function>(entry.global);
    if (!function) throw Unmodelled{"a call through a pointer that is not a function's"};
    if (function->isDeclaration()) throw Unmodelled{"no model for " + function->getName().str()};
    loaded_->optimizer.optimize(*function);
    entry.code = std::make_unique<Code>(Decoder(*this, *function).finish());
    return *entry.code;
}

const Image &Bitcode::image(uint32_t object) {
    Loaded::Static &entry = loaded_->statics[object];
    if (entry.image) return *entry.image;
    Image image;
    if (auto *variable = llvm::dyn_cast_or_null<llvm::GlobalVariable>(entry.global)) {
        if (!variable->hasInitializer()) throw Unmodelled{"no model for " + variable->getName().str()};
        image.size = loaded_->module->getDataLayout().getTypeAllocSize(variable->getValueType());
        image.is_constant = variable->isConstant();
        lay_out(*variable->getInitializer(), 0, image);
    }
    entry.image = std::make_unique<Image>(std::move(image));
    return *entry.image;
}

void Bitcode::lay_out(const llvm::Constant &constant, uint64_t offset, Image &image) const {
    if (constant.isNullValue() || llvm::isa<llvm::UndefValue>(constant)) return;
    const llvm::DataLayout &layout = loaded_->module->getDataLayout();
    llvm::Type *type = constant.getType();
    if (auto *record = llvm::dyn_cast<llvm::StructType>(type)) {
        for (unsigned i = 0; i < record->getNumElements(); i++)
            lay_out(*constant.getAggregateElement(i),
                    offset + layout.getStructLayout(record)->getElementOffset(i), image);
    } else if (type->isArrayTy()) {
        uint64_t step = layout.getTypeAllocSize(type->getArrayElementType());
        for (unsigned i = 0; i < type->getArrayNumElements(); i++)
            lay_out(*constant.getAggregateElement(i), offset + i * step, image);
    } else {
        Bits bits = value_of(constant);
        uint64_t size = layout.getTypeStoreSize(type);
        if (offset + size > kLargestGlobal) throw Unmodelled{"a global variable is too large"};
        image.bytes.resize(offset + size);
        std::memcpy(&image.bytes[offset], &bits, size);
    }
}

Bits Bitcode::value_of(const llvm::Constant &constant) const {
    const llvm::DataLayout &layout = loaded_->module->getDataLayout();
    if (constant.isNullValue() || llvm::isa<llvm::UndefValue>(constant)) return 0;
    if (auto *integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) return to_bits(integer->getValue());
    if (auto *number = llvm::dyn_cast<llvm::ConstantFP>(&constant))
        return to_bits(number->getValueAPF().bitcastToAPInt());
    if (auto *alias = llvm::dyn_cast<llvm::GlobalAlias>(&constant)) return value_of(*alias->getAliasee());
    if (auto *global = llvm::dyn_cast<llvm::GlobalObject>(&constant))
        return address_of(loaded_->numbers.lookup(global));
    auto *expression = llvm::dyn_cast<llvm::ConstantExpr>(&constant);
    if (!expression) throw Unmodelled{"no model for vector constants"};

    auto width_of = [&](const llvm::Constant *of) { return scalar_width(layout, of->getType()); };
    Bits first = value_of(*expression->getOperand(0));
    unsigned width = width_of(expression), from = width_of(expression->getOperand(0));
    if (llvm::APInt offset(64, 0); auto *element = llvm::dyn_cast<llvm::GEPOperator>(expression))
        if (element->accumulateConstantOffset(layout, offset))
            return (first + to_bits(offset)) & all_ones(64);
    if (expression->getOpcode() == llvm::Instruction::SExt) return calculate(Op::SExt, width, from, first);
    if (keeps_bits(expression->getOpcode())) return first & all_ones(width);
    if (std::optional<Op> op = binary_op(expression->getOpcode()))
        return calculate(*op, width, from, first, value_of(*expression->getOperand(1)));
#if LLVM_VERSION_MAJOR < 19
    // Later versions have no such constants.
    if (expression->getOpcode() == llvm::Instruction::Select)
        return value_of(*expression->getOperand(first ? 1 : 2));
    if (expression->getOpcode() == llvm::Instruction::ICmp) {
        Comparison how = comparison_of(expression->getPredicate());
        Bits second = value_of(*expression->getOperand(1));
        return calculate(how.op, 1, from, how.swapped ? second : first, how.swapped ? first : second) ^
               how.negated;
    }
#endif
    throw Unmodelled{std::string("no model for a constant ") + expression->getOpcodeName()};
}

} // namespace opr
