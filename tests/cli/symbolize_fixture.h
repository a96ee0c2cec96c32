// A stripped program with its debug file, and profiles of it that lack names.
#pragma once

#include <re2/re2.h>
#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "profile/pprof/gzip.h"
#include "profile/store/sources.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr const char* kSource = R"(
static volatile long sink;
static inline __attribute__((always_inline)) void inner(long i) { sink += i * i; }
static inline __attribute__((always_inline)) void middle(long i) {
  inner(i);
  inner(i + 1);
}
__attribute__((noinline)) static void hot(long rounds) {
  for (long i = 0; i < rounds; ++i) middle(i);
}
int main(int argc, char** argv) {
  hot(argc * 100000000L);
  return argv == 0;
}
)";

inline std::string bytes_of(const std::string& path) { return read_file(path, SIZE_MAX).value(); }
inline Profile profile_at(const std::string& path) { return decode_pprof(bytes_of(path)).value(); }

inline std::string must(const Words& command, const std::string& input = "") {
  const Outcome outcome = run(command, input);
  EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err;
  return outcome.out;
}

// The samples with every field of their mappings and locations, but no names.
inline std::multiset<std::string> all_but_names(Profile profile) {
  for (Location& location : profile.locations) location.lines.clear();
  return describe(profile, true);
}

class Symbolize : public CommandTest {
 protected:
  // Leaves `app_` stripped, and its debug file under a name that says nothing.
  void build(const std::string& name = "app", const Words& flags = {}) {
    app_ = folder_ / name;
    whole_ = app_ + ".whole";
    Words command = {"gcc", "-O2", "-g", "-o", whole_, folder_.write("app.c", kSource)};
    command.insert(command.end(), flags.begin(), flags.end());
    must(command);
    fs::create_directories(folder_ / "debug/deep");
    debug_ = folder_ / ("debug/deep/x" + name);
    must({"objcopy", "--only-keep-debug", whole_, debug_});
    must({"strip", "-o", app_, whole_});
    const std::string headers = must({"readelf", "-nlsW", whole_});
    ASSERT_TRUE(RE2::PartialMatch(headers, R"(Build ID: (\w+))", &id_));
    ASSERT_TRUE(RE2::PartialMatch(headers, R"(LOAD +0x(\w+) 0x(\w+) \w+ 0x(\w+) \w+ R E)", RE2::Hex(&offset_),
                                  RE2::Hex(&start_), RE2::Hex(&size_)));
    ASSERT_TRUE(
        RE2::PartialMatch(headers, R"(: (\w+) +(\d+) FUNC .* hot\S*\n)", RE2::Hex(&hot_), &hot_size_));
  }

  // A sample for each byte of hot(). Every other one is called as Wick calls a stripped function. With a
  // `load_address` the mapping is as other tools give it.
  [[nodiscard]] Profile unnamed(int64_t start = 1000, std::optional<uint64_t> load_address = {}) const {
    ProfileBuilder builder(example(start));
    Mapping mapping{builder.string(app_), builder.string(id_), start_, start_ + size_, offset_};
    if (load_address) {
      mapping.start = *load_address + start_ / 4096 * 4096;
      mapping.limit = *load_address + (start_ + size_ + 4095) / 4096 * 4096;
      mapping.file_offset = offset_ / 4096 * 4096;
    }
    for (uint64_t i = 0; i < hot_size_; ++i) {
      Location location{builder.mapping(mapping), load_address.value_or(0) + hot_ + i};
      if (i % 2 == 1) location.lines = {{builder.function({builder.string("app+0x1150")})}};
      builder.add({builder.stack({{builder.location(location)}}), 0, unix_second(start + 5)}, {{1, 1, 0}});
    }
    builder.profile().metadata.host = "web1";
    builder.profile().metadata.episodes = {{EpisodeKind::kMark, at(start + 3), {}, "deployed"}};
    return builder.profile();
  }

  std::string write_unnamed() { return folder_.write("in.pb.gz", encode_pprof(unnamed())); }

  // Never with this machine's servers, proxies or cache. A sanitizer's symbolizer must not ask ours either.
  [[nodiscard]] Outcome symbolize(const Words& arguments) const {
    Words command = {"env", "-i", "DEBUGINFOD_URLS=" + listed_urls_, "LLVM_SYMBOLIZER_OPTS=--no-debuginfod",
                     "DEBUGINFOD_CACHE_PATH=" + folder_ / "cache"};
    command.insert(command.end(), {program_, "--socket", socket_, "symbolize"});
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command);
  }

  // The report's entry for the program.
  [[nodiscard]] json module_after(Words arguments, int status = 0) const {
    arguments.emplace_back("--json");
    const Outcome outcome = symbolize(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    const json report = json::parse(outcome.out);
    for (const json& module : report["modules"]) {
      if (module["path"] == app_) return module;
    }
    return {};
  }

  // Compares each address of the program that has a line. Returns how many of them are in inlined calls.
  size_t expect_llvms_frames(const std::string& path,
                             uint64_t load_address = 0) const {  // NOLINT(*-nodiscard)
    const Profile profile = profile_at(path);
    size_t inlined = 0;
    std::string addresses;
    std::vector<Words> ours;
    for (const Location& location : profile.locations) {
      if (profile.strings[profile.mappings[location.mapping].file] != app_) continue;
      addresses += fmt::format("{:#x}\n", location.address - load_address);
      Words& frames = ours.emplace_back();
      for (const Line& line : location.lines) {
        const Function& function = profile.functions[line.function];
        if (line.line == 0) continue;
        frames.push_back(fmt::format("{} {}:{}", profile.strings[function.name],
                                     profile.strings[function.file], line.line));
      }
      inlined += frames.size() > 1;
    }
    std::vector<Words> theirs;
    const Words llvm = {"llvm-symbolizer-19", "--no-debuginfod", "--output-style=JSON", "--obj", whole_};
    for (const auto line : absl::StrSplit(must(llvm, addresses), '\n', absl::SkipEmpty())) {
      Words& frames = theirs.emplace_back();
      const json answer = json::parse(std::string(line));
      for (const json& frame : answer["Symbol"]) {
        const std::string name = frame["FunctionName"];
        if (frame["Line"] == 0) continue;
        frames.push_back(fmt::format("{} {}:{}", name.substr(0, name.find('.')),
                                     frame["FileName"].get<std::string>(), frame["Line"].get<int>()));
      }
    }
    EXPECT_EQ(ours, theirs);
    return inlined;
  }

  std::string app_, whole_, debug_, id_;
  uint64_t offset_ = 0, start_ = 0, size_ = 0, hot_ = 0, hot_size_ = 0;
  std::string out_ = folder_ / "out.pb.gz";
  std::string listed_urls_;
};

}  // namespace wick::test
