// Runs the real `wick` on profiles of real binaries, with samples put where a test wants them.
#pragma once

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "profile/pprof/pprof.h"
#include "profile/profile_builder.h"
#include "symbolizer/symbols/file_symbolizer.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Arguments = std::vector<std::string>;

inline std::string built(const std::string& name) { return build_path("tests/analysis/code/" + name); }
inline std::string program_source(const std::string& name) {
  return source_path("tests/analysis/code/programs/" + name);
}

inline std::string output_of(const Arguments& command, const std::string& input = "") {
  const Outcome outcome = run(command, input);
  EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err;
  return outcome.out;
}

// The values of one field in a list of objects.
template <typename T>
std::vector<T> column(const json& rows, const std::string& field) {
  std::vector<T> values;
  for (const json& row : rows) values.push_back(row.at(field).get<T>());
  return values;
}

inline json row_with(const json& rows, const std::string& field, const json& value) {
  for (const json& row : rows) {
    if (row.at(field) == value) return row;
  }
  ADD_FAILURE() << "no row has " << field << " " << value << " in " << rows;
  return {};
}

// A profile as the daemon would write it.
class PlantedProfile {
 public:
  explicit PlantedProfile(const std::string& path) { use(path); }

  // Later samples are in this binary.
  void use(const std::string& path) {
    symbolizer_.emplace(ElfFile::open(open_file(path).value()).value(), path,
                        [](const DebugPath&) { return Fd(); });
    const auto code = std::ranges::find(symbolizer_->file().segments(), true, &Segment::executable);
    segment_ = *code;
    mapping_ = builder_.mapping({builder_.string(path), builder_.string(symbolizer_->file().build_id()),
                                 raw(code->address), raw(code->address) + code->size, raw(code->offset)});
    labels.clear();
    std::istringstream listed(run({"llvm-nm-19", "--defined-only", path}).out);
    for (std::string address, type, name; listed >> address >> type >> name;)
      labels[name] = std::stoull(address, nullptr, 16);
  }

  // The leaf first.
  PlantedProfile& add(const std::vector<uint64_t>& addresses, int64_t weight) {
    std::vector<LocationId> stack;
    for (const uint64_t address : addresses) {
      Location location{mapping_, address};
      for (const SourceFrame& frame :
           symbolizer_->symbolize(segment_.to_offset(ElfAddress{address})).frames) {
        location.lines.push_back(
            {builder_.function({builder_.string(frame.function), builder_.string(frame.system_name),
                                builder_.string(frame.file), frame.start_line}),
             frame.line});
      }
      stack.push_back(builder_.location(location));
    }
    builder_.add({builder_.stack(stack), builder_.label_set(sample_labels)}, std::array{weight, 2 * weight});
    return *this;
  }

  // One sample at each of a function's instructions, which llvm-objdump lists. Returns their text by address.
  std::map<uint64_t, std::string> cover(const std::string& symbol, int64_t weight = 1) {
    std::map<uint64_t, std::string> code = instructions(symbol);
    for (const auto& [address, text] : code) add({address}, weight);
    return code;
  }

  std::map<uint64_t, std::string> instructions(const std::string& symbol) {
    std::map<uint64_t, std::string> code;
    std::istringstream listing(
        output_of({"llvm-objdump-19", "--no-show-raw-insn", "--disassemble-symbols=" + symbol,
                   profile().strings[profile().mappings[mapping_].file]}));
    for (std::string line; std::getline(listing, line);) {
      if (line.starts_with(' ')) code[std::stoull(line, nullptr, 16)] = line.substr(line.find('\t') + 1);
    }
    return code;
  }

  Profile& profile() { return builder_.profile(); }
  StringId string(const std::string& text) { return builder_.string(text); }

  std::map<std::string, uint64_t> labels;
  std::vector<Label> sample_labels;  // Of later samples.

 private:
  ProfileBuilder builder_{std::vector<Column>{{"page_faults", "count"}, {"cpu", "nanoseconds"}}};
  std::optional<FileSymbolizer> symbolizer_;
  Segment segment_;
  MappingId mapping_ = 0;
};

class CodeTest : public testing::Test {
 protected:
  // In the test's own folder, on the profile that was saved last.
  Outcome wick(Arguments arguments) {
    arguments.insert(arguments.begin(), {"env", "-C", folder_.path(), build_path("bin/wick")});
    arguments.push_back(profile_);
    return run(arguments);
  }

  void save(PlantedProfile& planted) {
    planted.profile().default_column = "page_faults";
    profile_ = folder_.write("planted.pb.gz", encode_pprof(planted.profile()));
  }

  json annotate(const std::string& function, Arguments options = {}) {
    options.insert(options.begin(), {"annotate", "--json", function});
    const Outcome outcome = wick(options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    warnings_ = outcome.err;
    return json::parse(outcome.out);
  }

  // Builds `source` as app/app.c in the test's folder, and returns the program.
  std::string compile(const std::string& source, Arguments flags = {}) {
    std::filesystem::create_directory(folder_ / "app");
    flags.insert(flags.begin(), {"gcc", "-O1", "-g", "-shared", "-nostdlib", "-Wl,--build-id",
                                 folder_.write("app/app.c", source), "-o", folder_ / "app/app"});
    output_of(flags);
    return folder_ / "app/app";
  }

  TempDir folder_;
  std::string profile_;
  std::string warnings_;
};

}  // namespace wick::test
