// Text that a program puts into the names of its code is in no part of a recording.
#include <gmock/gmock.h>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

using testing::IsSupersetOf;
using Files = std::map<std::string, std::string>;  // Of each function.

// All the bytes of the file, and what they say of its functions.
std::pair<std::string, Files> recorded(const Words& command) {
  const TempDir folder;
  const Outcome outcome =
      run(Words{wick_program(), "record", "-F", "999", "-o", folder / "p.pb.gz", "--"} + command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  Recording recording;
  recording.add_file(folder / "p.pb.gz");
  Files files;
  for (const NamedSample& sample : recording.samples) {
    for (const NamedFrame& frame : sample.frames) files[frame.function] = frame.file;
  }
  return {run({"zcat", folder / "p.pb.gz"}).out, files};
}

TEST(RuntimeText, OfAPatternOrInAScriptsNameIsNotRecorded) {
  WICK_NEEDS_ROOT();
  for (const std::string& node : versions_of("node", "WICK_NODES")) {
    SCOPED_TRACE(node);
    const auto [bytes, files] = recorded({node, source_path("tests/programs/secrets.js")});
    EXPECT_THAT(files, IsSupersetOf(Files{{"RegExp", ""},
                                          {"inData", "[script]"},
                                          {"inEval", ""},
                                          {"inSource", "[script]"},
                                          {"inLines", "[script]"},
                                          {"inUrl", "https://example.com/a.js"}}));
    EXPECT_EQ(bytes.find("hunter2"), std::string::npos);
  }
}

TEST(RuntimeText, OfPythonSourceThatIsItsOwnFileNameIsNotRecorded) {
  WICK_NEEDS_ROOT();
  const auto [bytes, files] = recorded({"/usr/bin/python3", "-c", R"py(
import time
source = "while time.process_time() < 0.5: sum(range(9999)) == 'hun" + "ter2'"
exec(compile(source, source, "exec"))
)py"});
  EXPECT_NE(bytes.find("[script]"), std::string::npos);
  EXPECT_EQ(bytes.find("hunter2"), std::string::npos);
}

}  // namespace
}  // namespace wick::test
