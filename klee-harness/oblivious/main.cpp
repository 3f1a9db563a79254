// opreplay-oblivious PROGRAM.bc CALLERS.bc FUNCTION...
//
// Tries the proof of proof.hpp on each of the functions, which call one operator each, and prints a line of
// JSON with its findings. It serves opreplay_engines/oblivious.py.
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>

#include "oblivious/proof.hpp"

using namespace llvm;
using namespace opr::oblivious;

namespace {

[[noreturn]] void fail(const Twine &why) {
    errs() << why << "\n";
    std::exit(2);
}

std::unique_ptr<Module> load(StringRef path, LLVMContext &context) {
    SMDiagnostic problem;
    std::unique_ptr<Module> module = parseIRFile(path, problem, context);
    if (!module) fail(path + ": " + problem.getMessage());
    return module;
}

json::Value text(StringRef bytes) { return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes); }

json::Value describe(const Finding &finding) {
    // The instruction's own line comes first, and then those of the calls that led to it.
    json::Array lines;
    for (const DILocation *at = finding.at->getDebugLoc().get(); at; at = at->getInlinedAt())
        if (at->getLine() != 0) lines.push_back(json::Array{text(at->getFilename()), at->getLine()});
    return json::Object{{"lines", std::move(lines)},
                        {"is_dependence", finding.is_dependence},
                        {"words", text(finding.words)}};
}

} // namespace

int main(int count, const char **words) {
    if (count < 3) fail("usage: see `opreplay corpus check --oblivious`, which runs this program");
    LLVMContext context;
    std::unique_ptr<Module> module = load(words[1], context);
    if (Linker::linkModules(*module, load(words[2], context))) fail("the operators cannot be linked");
    Flattener flattener(*module);
    for (StringRef name : ArrayRef(words + 3, words + count)) {
        Function *caller = module->getFunction(name);
        if (!caller) fail("there is no function " + name);
        flattener.flatten(*caller);
        json::Array findings;
        for (const Finding &finding : prove(*caller, flattener)) findings.push_back(describe(finding));
        outs() << json::Value(std::move(findings)) << "\n";
        caller->deleteBody();
    }
}
