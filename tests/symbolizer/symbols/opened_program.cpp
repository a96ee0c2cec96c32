#include "tests/symbolizer/symbols/opened_program.h"

#include <sstream>

#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {

std::string built_program(const std::string& name) { return build_path("tests/symbolizer/symbols/" + name); }

std::string output_of(const std::vector<std::string>& command) {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err;
  return outcome.out;
}

Extent extent_of(const std::string& path, const std::string& symbol) {
  std::istringstream lines(output_of({"nm", "--portability", "--defined-only", path}));
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    char type = 0;
    Extent extent;
    std::istringstream(line) >> name >> type >> std::hex >> extent.start >> extent.size;
    if (name == symbol) return extent;
  }
  ADD_FAILURE() << path << " has no " << symbol;
  return {};
}

OpenedProgram::OpenedProgram(const std::string& path, const std::string& debug_folder, SymbolDetail detail) {
  const OpenDebugPath open = [debug_folder](const DebugPath& wanted) {
    const std::string base = wanted.base == DebugPath::Base::kDebugFolder ? debug_folder : "";
    return open_file(base + wanted.path).value_or(Fd());
  };
  symbolizer_ =
      std::make_unique<FileSymbolizer>(ElfFile::open(open_file(path).value()).value(), path, open, detail);
}

std::vector<SourceFrame> OpenedProgram::frames_at(uint64_t address) {
  const Segment* segment = code_segment(file().segments(), ElfAddress{address});
  if (segment == nullptr) {
    ADD_FAILURE() << "no code at " << std::hex << address;
    return {};
  }
  const Symbolized result = symbolizer_->symbolize(segment->to_offset(ElfAddress{address}));
  EXPECT_EQ(result.address, address);
  return result.frames;
}

std::string OpenedProgram::names_at(uint64_t address) {
  std::string names;
  for (const SourceFrame& frame : frames_at(address)) {
    if (!frame.is_made_up()) names += (names.empty() ? "" : " < ") + frame.function;
  }
  return names;
}

std::vector<std::string> OpenedProgram::names_in(Extent extent) {
  std::vector<std::string> all;
  for (uint64_t address = extent.start; address < extent.start + extent.size; ++address) {
    if (std::string names = names_at(address); all.empty() || names != all.back()) all.push_back(names);
  }
  return all;
}

}  // namespace wick::test
