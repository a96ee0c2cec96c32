// Text that a program puts into the names of its code is in no part of a recording.
#include <gtest/gtest.h>

#include "tests/e2e/container.h"
#include "tests/e2e/recording.h"

namespace wick::test {
namespace {

// All the bytes of the file.
std::string recorded(const Words& command) {
  const TempDir folder;
  const Outcome outcome = run(Words{wick_program(), "record", "-o", folder / "p.pb.gz", "--"} + command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return run({"zcat", folder / "p.pb.gz"}).out;
}

TEST(RuntimeText, OfAPatternOrADataUrlIsNotRecorded) {
  WICK_NEEDS_ROOT();
  const std::string path = run({"sh", "-c", "realpath $(command -v node)"}).out;
  if (!path.starts_with("/usr/") && !path.starts_with("/opt/")) GTEST_SKIP() << "needs node in /usr or /opt";
  const Container container;
  const std::string script = container.add(source_path("tests/programs/secrets.js"));
  for (const char* flag : {"--perf-basic-prof", "--perf-prof"}) {
    const std::string bytes =
        recorded(container.command({path.substr(0, path.size() - 1), flag, "--no-turbo-inlining", script}));
    EXPECT_NE(bytes.find("\6RegExp"), std::string::npos) << flag;  // After its length.
    EXPECT_NE(bytes.find("spin [script]:1"), std::string::npos) << flag;
    EXPECT_EQ(bytes.find("hunter2"), std::string::npos) << flag;
  }
}

TEST(RuntimeText, OfPythonSourceThatIsItsOwnFileNameIsNotRecorded) {
  WICK_NEEDS_ROOT();
  const std::string bytes = recorded({"/usr/bin/python3", "-c", R"py(
import time
source = "while time.process_time() < 0.5: sum(range(9999)) == 'hun" + "ter2'"
exec(compile(source, source, "exec"))
)py"});
  EXPECT_NE(bytes.find("[script]"), std::string::npos);
  EXPECT_EQ(bytes.find("hunter2"), std::string::npos);
}

}  // namespace
}  // namespace wick::test
