#include "analysis/code/disassembler.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/lazy_library.h"
#include "base/text.h"

namespace wick {

Result<std::unique_ptr<Disassembler>> load_disassembler(InstructionSet set, AssemblySyntax syntax) {
  std::error_code ignored;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::string path =
      std::filesystem::path("/") / program.parent_path().parent_path() / WICK_MODULE_PATH;
  void* const module = ::dlopen(path.c_str(), RTLD_LAZY);
  const auto create = WICK_FUNCTION_IN(module, wick_new_disassembler);
  if (create == nullptr) {
    return fail("cannot load the disassembler: " + printable(::dlerror()),
                "keep lib/wick/ beside the directory that holds wick");
  }
  return std::unique_ptr<Disassembler>(create(set, syntax));
}

}  // namespace wick
