#include "instrumenter/unset_maps.hpp"

#include "runtime/abi.h"

using namespace llvm;

namespace opr {
namespace {

// The models take this many bytes at a time.
constexpr uint64_t kPiece = 8;
// Of a larger struct that is passed or returned by value, the rest counts as set.
constexpr uint64_t kLargestMailed = 256;

uint64_t mailed_size(const Argument &parameter, const DataLayout &layout) {
    Type *content = parameter.getPointeeInMemoryValueType();
    return std::min<uint64_t>(layout.getTypeAllocSize(content ? content : parameter.getType()),
                              kLargestMailed);
}

Value *plus(IRBuilder<> &builder, Value *pointer, uint64_t offset) {
    return offset == 0 ? pointer : builder.CreateConstGEP1_64(builder.getInt8Ty(), pointer, offset);
}

IntegerType *piece_type(IRBuilder<> &builder, uint64_t bytes_left) {
    return builder.getIntNTy(static_cast<unsigned>(8 * std::min(kPiece, bytes_left)));
}

} // namespace

UnsetMaps::UnsetMaps(Instrumenter &instrumenter, const UnsetFlow &flow, const Records &records,
                     RecordOf record_of, Function &function)
    : instrumenter_(instrumenter), flow_(flow), record_of_(record_of), function_(function),
      layout_(instrumenter.module.getDataLayout()) {
    // A record must be pushed before it is given its map.
    Instruction *body = after_allocas(function);
    for (Instruction &instruction : function.getEntryBlock())
        if (auto *call = dyn_cast<CallInst>(&instruction);
            call && call->getCalledOperand()->getName() == "opr_push")
            body = call->getNextNode();
    IRBuilder<> builder(body);
    builder.SetCurrentDebugLocation({});
    std::vector<Value *> locals;
    for (Argument &parameter : function.args()) locals.push_back(&parameter);
    for (Instruction &instruction : function.getEntryBlock()) locals.push_back(&instruction);
    for (Value *local : locals)
        if (static_object(local, layout_) && flow.may_point_at_unset(local, function))
            add_map(builder, records, *local);

    for (Argument &parameter : function.args()) {
        if (!flow.may_be_passed_unset(parameter)) continue;
        if (parameter.hasByValAttr())
            builder.CreateMemCpy(maps_.lookup(&parameter), {}, mailbox(parameter), {},
                                 mailed_size(parameter, layout_));
        else if (IntegerType *type = unset_type(parameter.getType(), layout_))
            parameters_[&parameter] = builder.CreateAlignedLoad(type, mailbox(parameter), Align(1));
    }
}

void UnsetMaps::add_map(IRBuilder<> &builder, const Records &records, Value &local) {
    uint64_t size = static_object(&local, layout_)->size, unset = flow_.unset_at_start(local);
    Value *map = IRBuilder<>(&function_.getEntryBlock().front())
                     .CreateAlloca(ArrayType::get(builder.getInt8Ty(), size));
    maps_[&local] = map;
    if (unset > 0) builder.CreateMemSet(map, builder.getInt8(UINT8_MAX), unset, {});
    if (unset < size) builder.CreateMemSet(plus(builder, map, unset), builder.getInt8(0), size - unset, {});
    if (Value *record = records.record.lookup(&local))
        instrumenter_.call(builder, "opr_attach_map", {record, map});
}

Value *UnsetMaps::address_in_map(IRBuilder<> &builder, Value *pointer) {
    Value *local = origin_of(pointer), *map = maps_.lookup(local);
    if (!map) return nullptr;
    if (APInt offset(64, 0); pointer->stripAndAccumulateConstantOffsets(layout_, offset, true) == local)
        return plus(builder, map, offset.getZExtValue());
    return builder.CreateGEP(builder.getInt8Ty(), map,
                             builder.CreatePtrDiff(builder.getInt8Ty(), pointer, local));
}

Value *UnsetMaps::load(IRBuilder<> &builder, Value *pointer, IntegerType *type) {
    Value *bits = ConstantInt::get(type, 0);
    if (!flow_.may_point_at_unset(pointer, function_)) return bits;
    if (Value *address = address_in_map(builder, pointer))
        return builder.CreateAlignedLoad(type, address, Align(1));
    uint64_t size = layout_.getTypeStoreSize(type);
    for (uint64_t at = 0; at < size; at += kPiece) {
        Value *piece = instrumenter_.call(
            builder, "opr_load_unset",
            {record_of_(pointer), plus(builder, pointer, at), builder.getInt64(std::min(kPiece, size - at))});
        piece = builder.CreateZExtOrTrunc(piece, type);
        bits = at == 0 ? piece : builder.CreateOr(bits, builder.CreateShl(piece, 8 * at));
    }
    return bits;
}

void UnsetMaps::store(IRBuilder<> &builder, Instruction &at, Value *pointer, Value *bits) {
    if (!flow_.may_point_at_unset(pointer, function_)) return;
    if (Value *address = address_in_map(builder, pointer)) {
        builder.CreateAlignedStore(bits, address, Align(1));
        return;
    }
    uint64_t size = layout_.getTypeStoreSize(bits->getType());
    Value *site = isa<Constant>(bits) ? builder.getInt32(OPR_NO_SITE) : instrumenter_.site("check", at);
    for (uint64_t start = 0; start < size; start += kPiece) {
        Value *piece = start == 0 ? bits : builder.CreateLShr(bits, 8 * start);
        instrumenter_.call(builder, "opr_store_unset",
                           {site, record_of_(pointer), plus(builder, pointer, start),
                            builder.getInt64(std::min(kPiece, size - start)),
                            builder.CreateZExtOrTrunc(piece, builder.getInt64Ty())});
    }
}

void UnsetMaps::set(IRBuilder<> &builder, Value *pointer, uint64_t size) {
    if (!flow_.may_point_at_unset(pointer, function_)) return;
    if (Value *address = address_in_map(builder, pointer))
        builder.CreateMemSet(address, builder.getInt8(0), size, {});
    else
        instrumenter_.call(builder, "opr_note_filled",
                           {record_of_(pointer), pointer, builder.getInt64(size)});
}

void UnsetMaps::set_whole(IRBuilder<> &builder, Value *pointer) {
    if (flow_.may_point_at_unset(pointer, function_))
        instrumenter_.call(builder, "opr_assume_written", {record_of_(pointer)});
}

void UnsetMaps::copy(IRBuilder<> &builder, Value *to, Value *from, uint64_t size) {
    if (!maps_.count(origin_of(from)) || !maps_.count(origin_of(to))) return set(builder, to, size);
    Value *source = address_in_map(builder, from);
    builder.CreateMemMove(address_in_map(builder, to), {}, source, {}, size);
}

Value *UnsetMaps::mailbox(const std::string &name) {
    Module &module = instrumenter_.module;
    std::string symbol = kBookkeeping.str() + "." + name;
    if (GlobalVariable *made = module.getGlobalVariable(symbol, true)) return made;
    Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), kLargestMailed);
    return new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, Constant::getNullValue(type),
                              symbol);
}

Value *UnsetMaps::mailbox(Argument &parameter) { return mailbox(std::to_string(parameter.getArgNo())); }

void UnsetMaps::send(IRBuilder<> &builder, Value *pointer, Argument &parameter) {
    uint64_t size = mailed_size(parameter, layout_);
    for (uint64_t at = 0; at < size; at += kPiece) {
        Value *bits = load(builder, plus(builder, pointer, at), piece_type(builder, size - at));
        builder.CreateAlignedStore(bits, plus(builder, mailbox(parameter), at), Align(1));
    }
}

void UnsetMaps::receive(IRBuilder<> &builder, Instruction &at, Value *pointer, Argument &parameter) {
    uint64_t size = mailed_size(parameter, layout_);
    for (uint64_t start = 0; start < size; start += kPiece) {
        Value *address = plus(builder, mailbox(parameter), start);
        Value *bits = builder.CreateAlignedLoad(piece_type(builder, size - start), address, Align(1));
        store(builder, at, plus(builder, pointer, start), bits);
    }
}

} // namespace opr
