// One program, built in every way that Debian's compilers and linkers offer. Each pair of them takes a few of
// the ways, or with WICK_ALL_BUILDS set, all.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "tests/e2e/recording.h"

namespace wick::test {
namespace {

constexpr const char* kSource = "tests/e2e/programs/ways.cpp";

// Where the debug information is put.
struct Place {
  std::string name;
  std::string flags;
  std::string afterwards = "true";  // A script for the program's folder. ../debug is /usr/lib/debug.
};

const std::vector<Place>& places() {
  const std::string set_aside = "objcopy --only-keep-debug app app.debug; strip app; ";
  static const std::vector<Place> all = {
      {"inside", ""},
      {"zlib", "", "objcopy --compress-debug-sections=zlib app"},
      {"zstd", "", "objcopy --compress-debug-sections=zstd app"},
      {"dwo", "-gsplit-dwarf"},
      // binutils' dwp knows only DWARF 4.
      {"dwp", "-gsplit-dwarf", "$DWP -e app -o app.dwp; find . -name '*.dwo' -delete"},
      {"debuglink", "", set_aside + "objcopy --add-gnu-debuglink=app.debug app"},
      {"build_id", "",
       set_aside + "id=$(readelf -n app | sed -n 's/.*Build ID: //p'); "
                   "install -D app.debug ../debug/.build-id/${id::2}/${id:2}.debug"},
      {"dwz", "", "cp app twin; dwz -m shared -M $PWD/shared app twin; test -f shared"},
      {"debug_frame", "-fno-asynchronous-unwind-tables"},
  };
  return all;
}

struct Build {
  std::string compiler;
  std::string linker;
  std::string linking;
  bool lto = false;
  int dwarf = 0;
  Place place;

  [[nodiscard]] std::string name() const {
    return place.name + linking + (lto ? "-lto" : "") + "-dwarf" + std::to_string(dwarf);
  }

  [[nodiscard]] bool is_offered() const {
    const bool is_split = place.flags == "-gsplit-dwarf";
    if (linker == "gold" && linking == "-static-pie") return false;
    // Neither tool packs gcc's DWARF 5: llvm-dwp never finishes.
    if (compiler == "gcc" && place.name == "dwp" && dwarf == 5) return false;
    // lld cannot load gcc's plugin, which does not split DWARF. dwz cannot read clang's DWARF 5.
    if (compiler == "gcc") return !lto || (linker != "lld" && !is_split);
    return place.name != "dwz" || dwarf == 4;
  }

  [[nodiscard]] std::string script() const {
    const std::string cc = compiler + " -O2 -fno-exceptions -gdwarf-" + std::to_string(dwarf) + " " +
                           place.flags + (lto ? " -flto" : "") +
                           (linking.ends_with("-pie") && linking != "-no-pie" ? " -fPIE " : " -fno-PIE ");
    return "mkdir " + name() + "; cd " + name() + "; DWP=" + (dwarf == 4 ? "dwp; " : "llvm-dwp-19; ") + cc +
           "-c $0 -o main.o; " + cc + "-c -DLEAF $0 -o leaf.o; " + cc + linking + " -fuse-ld=" + linker +
           (linker == "lld" ? " -B/usr/lib/llvm-19/bin" : "") + " -Wl,--build-id main.o leaf.o -o app; " +
           place.afterwards;
  }
};

std::vector<Build> offered_builds(const std::string& compiler, const std::string& linker) {
  std::vector<Build> builds;
  for (const Place& place : places()) {
    for (const char* linking : {"-pie", "-no-pie", "-static", "-static-pie"}) {
      for (const bool lto : {false, true}) {
        for (const int dwarf : {4, 5}) builds.push_back({compiler, linker, linking, lto, dwarf, place});
      }
    }
  }
  std::erase_if(builds, [](const Build& build) { return !build.is_offered(); });
  return builds;
}

class Toolchain : public testing::TestWithParam<std::tuple<std::string, int>> {};

constexpr std::array kLinkers{"bfd", "gold", "lld", "mold"};

TEST_P(Toolchain, GivesTheSameFunctionsInlinedCallsAndLines) {
  WICK_NEEDS_ROOT();
  const auto& [compiler, linker] = GetParam();
  const std::vector<Build> all = offered_builds(compiler, kLinkers.at(linker));
  // With this step, each compiler's four linkers between them meet every place and every kind of linking.
  const size_t step = std::getenv("WICK_ALL_BUILDS") != nullptr ? 1 : all.size() / 3 | 1;
  const TempDir folder;
  std::filesystem::create_directory(folder / "debug");
  Words programs;
  for (size_t i = step * linker / kLinkers.size(); i < all.size(); i += step) {
    const Outcome built =
        run({"env", "-C", folder.path(), "bash", "-ec", all[i].script(), source_path(kSource)});
    EXPECT_EQ(built.status, 0) << all[i].script() << "\n" << built.err;
    if (built.status == 0) programs.push_back(folder / all[i].name() + "/app");
  }
  measured("builds", static_cast<double>(programs.size()));

  const Recording recording = record(
      Words{"sh", "-ec", "for program; do $program; done", "sh"} + programs, {"-F", "2000"},
      {"unshare", "-m", "sh", "-c", "mount --bind $0 /usr/lib/debug && exec \"$@\"", folder / "debug"});
  const Words chain = {
      frame_at("main", kSource, "calls outer"), frame_at("shop::outer", kSource, "calls inner"),
      frame_at("[shop::inner<long>]", kSource, "calls spin"), frame_at("shop::spin", kSource, "calls add"),
      frame_at("[shop::add]", kSource, "adds")};
  for (const std::string& program : programs) {
    const auto is_in_program = [&](const NamedSample& sample) {
      return !sample.frames.empty() && sample.frames[0].module == program;
    };
    const auto is_right = [&](const NamedSample& sample) {
      return !is_in_program(sample) ||
             (sample.is_whole() && sample.chain().starts_with(";_start;") && sample.has_frames(chain));
    };
    const double samples = recording.total("samples", is_in_program);
    EXPECT_GE(samples, 20) << program;
    EXPECT_LE(recording.total("samples", std::not_fn(is_right)), 0.05 * samples)
        << program << "\n"
        << recording.others(is_right);
  }
}

TEST(SplitDwarf, TheWorkerIsGivenTheFilesOfManyUnits) {
  WICK_NEEDS_ROOT();
  constexpr int kUnits = 24;
  const TempDir folder;
  Words command = {"env", "-C", folder.path(), "gcc", "-O1", "-g", "-gsplit-dwarf", "-o", "app", "main.c"};
  folder.write("main.c", "long clock(); void f0(); int main() { f0(); } void f" + std::to_string(kUnits) +
                             "() { while (clock() < 100000) {} }");
  for (int i = 0; i < kUnits; ++i) {
    command.push_back(folder.write(
        std::to_string(i) + ".c",
        fmt::format("void f{1}(); static void inlined() {{ f{1}(); }} void f{0}() {{ inlined(); }}", i,
                    i + 1)));
  }
  ASSERT_EQ(run(command).status, 0);
  EXPECT_GT(record({folder / "app"})
                .total("samples",
                       [](const NamedSample& sample) {
                         return std::ranges::count(sample.frames, "inlined", &NamedFrame::function) == kUnits;
                       }),
            0);
}

INSTANTIATE_TEST_SUITE_P(Debian, Toolchain,
                         testing::Combine(testing::Values("gcc", "clang-19"), testing::Range(0, 4)),
                         [](const auto& test) {
                           const std::string& compiler = std::get<0>(test.param);
                           return compiler.substr(0, compiler.find('-')) + "_" +
                                  kLinkers.at(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace wick::test
