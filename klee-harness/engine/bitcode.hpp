// A pack's bitcode, read lazily: a function is loaded, optimized and decoded when it is first called.
#pragma once

#include <memory>

#include "engine/code.hpp"

namespace llvm {
class Constant;
class Function;
class Module;
} // namespace llvm

namespace opr {

// What a global variable holds before a call. The bytes beyond those listed are zero.
struct Image {
    uint64_t size = 0;
    std::vector<uint8_t> bytes;
    bool is_constant = false;
};

class Bitcode {
public:
    // Throws BadInput if the file cannot be read.
    explicit Bitcode(const std::string &path);
    ~Bitcode();

    // Functions and global variables are the objects 1 ... statics() - 1.
    uint32_t statics() const;
    uint64_t function_address(const std::string &name) const;
    // The library function that is called at this site, if it has a model in klee-harness/models.
    std::optional<std::string> modelled_call_at(uint32_t site) const;

    // These three throw Unmodelled.
    const Code &code(uint64_t address);
    const Image &image(uint32_t object);
    Bits value_of(const llvm::Constant &constant) const;

private:
    struct Loaded;
    void lay_out(const llvm::Constant &constant, uint64_t offset, Image &image) const;

    std::unique_ptr<Loaded> loaded_;
};

} // namespace opr
