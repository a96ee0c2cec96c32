#include <sys/stat.h>

#include <cstdlib>

#include "tests/profile/import/imported.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

// With a shell script as the only `perf` on PATH.
class PerfData : public testing::Test {
 protected:
  void SetUp() override { ::setenv("PATH", (folder_ / "").c_str(), 1); }
  void TearDown() override { ::setenv("PATH", path_.c_str(), 1); }

  Profile with_perf(const std::string& script) {
    ::chmod(folder_.write("perf", "#!/bin/sh\n" + script).c_str(), 0755);
    return imported("PERFILE2");
  }

 private:
  TempDir folder_;
  std::string path_ = std::getenv("PATH");
};

TEST_F(PerfData, ModulesHaveTheirBuildIds) {
  const std::string script =
      R"([ $1 = script ] && printf 'a 1 5.0: 1 cycles:\n\t10 f (/my app)\n\t20 g (/twice)\n\t30 h (/none)\n')"
      " && exit\n";
  const Profile profile =
      with_perf(script + R"(printf 'ab12 /my app\ncd34 /twice\nef56 /twice\n     /none\n')");
  std::vector<std::string> ids;
  for (const LocationId id : profile.stacks.at(0))
    ids.push_back(profile.strings[profile.mappings[profile.locations[id].mapping].build_id]);
  EXPECT_THAT(ids, ElementsAre("ab12", "", ""));
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("build_ids", 1)));
  EXPECT_THAT(with_perf(script + "exit 1").metadata.lost, ElementsAre(Pair("build_ids", 1)));
}

TEST_F(PerfData, SamplesHaveTheirCpuIfItWasRecorded) {
  const auto has_cpu = testing::Contains(HasSubstr(" cpu=3 "));
  const std::string otherwise = ";; *,period,*) echo 'a 1/1 5.0: 9 cycles:';; esac";
  EXPECT_THAT(describe(with_perf("case $* in *,cpu,*) echo 'a 1/1 [003] 5.0: 9 cycles:'" + otherwise)),
              has_cpu);
  EXPECT_THAT(with_perf("case $* in *,cpu,*) exit 1" + otherwise).values, ElementsAre(1, 9));
}

}  // namespace
}  // namespace wick::test
