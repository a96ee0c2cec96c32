// Debian's own programs: stripped, and built without frame pointers.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "tests/e2e/load.h"

namespace wick::test {
namespace {

uint64_t entry_point(const std::string& path) {
  uint64_t entry = 0;
  std::ifstream(path).seekg(24).read(reinterpret_cast<char*>(&entry), sizeof(entry));
  return entry;
}

// Decided from the frames and the ELF headers, not from what Wick says about itself.
bool reaches_real_root(const NamedSample& sample) {
  if (sample.frames.empty()) return false;
  const NamedFrame& root = sample.frames.back();
  if (root.module == "[kernel]") {
    return sample.has("do_exit") || sample.has("bprm_execve") || sample.has("__x64_sys_execve");
  }
  const uint64_t longest_start_code = 128;
  return root.address - entry_point(root.module) < longest_start_code || root.function.ends_with("clone3");
}

void expect_whole_stacks(const Words& command) {
  const Recording recording = record(command, {"-F", "2000"});
  const auto whole = [](const NamedSample& sample) { return sample.is_whole() && reaches_real_root(sample); };
  EXPECT_GT(recording.total("samples"), 500);
  EXPECT_GE(measured("whole", recording.cpu_share(whole)), 0.995) << recording.others(whole);
}

TEST(StockPrograms, XzHasWholeStacks) {
  WICK_NEEDS_ROOT();
  expect_whole_stacks(
      {"/bin/sh", "-c", "head -c 2M /usr/bin/python3 | /usr/bin/xz -T2 --block-size=1M >/dev/null"});
}

TEST(StockPrograms, SqliteHasWholeStacks) {
  WICK_NEEDS_ROOT();
  expect_whole_stacks(
      {"/usr/bin/sqlite3", ":memory:",
       "create table t as select value a, hex(randomblob(12)) b from generate_series(1, 400000);"
       "create index i on t(b); select count(*) from t x join t y on x.b = y.b;"});
}

TEST(StockPrograms, PythonHasWholeStacks) {
  WICK_NEEDS_ROOT();
  constexpr const char* kPythonWork = R"(
import decimal, hashlib, json, re, zlib
for _ in range(12):
    text = json.dumps([{"n": i, "s": str(decimal.Decimal(i) / 7)} for i in range(20000)])
    sorted(json.loads(text), key=lambda row: row["s"])
    re.findall("[1-4]+", text)
    hashlib.sha256(zlib.compress(text.encode(), 1))
)";
  expect_whole_stacks({"/usr/bin/python3", "-c", kPythonWork});
}

TEST(StockPrograms, OpensslHasWholeStacks) {
  WICK_NEEDS_ROOT();
  expect_whole_stacks({"/usr/bin/openssl", "speed", "-seconds", "1", "-bytes", "8192", "sha512",
                       "aes-128-cbc", "rsa2048", "ecdhp256"});
}

TEST(StockPrograms, GccHasWholeStacks) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string source = folder.write(
      "a.cpp", "#include <map>\n#include <string>\ntemplate class std::map<std::string, std::string>;\n");
  expect_whole_stacks({"/usr/bin/g++", "-O1", "-shared", "-fPIC", "-o", folder / "a.so", source});
}

// Python stays in one call of sum(), so all frames but the innermost few hold still.
TEST(StockPrograms, PythonsReturnAddressesAreThoseThatGdbFinds) {
  WICK_NEEDS_ROOT();
  const Process python({"/usr/bin/python3", "-c",
                        "import json\n"
                        "def work(x):\n print('in', flush=True); return sum(range(10**12))\n"
                        "json.dumps([{'a': [{1}]}], default=lambda x: sorted(map(work, x)))"});
  ASSERT_TRUE(eventually([&] { return !python.out().empty(); }));
  const std::string pid = std::to_string(python.pid());
  const Outcome gdb =
      run({"gdb", "-nx", "-batch", "-iex", "set debug-file-directory /nonexistent", "-p", pid, "-ex",
           "set backtrace past-main", "-ex", "frame apply all -q printf \"pc %lu\\n\", $pc"});
  // Loading moves a file by whole pages, so the offset within the page is comparable.
  std::vector<uint64_t> expected;
  std::istringstream lines(gdb.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("pc ")) expected.insert(expected.begin(), (std::stoull(line.substr(3)) - 1) % 4096);
  }
  ASSERT_GT(expected.size(), 20U) << gdb.out << gdb.err;
  const size_t moving = 5;
  expected.resize(expected.size() - moving);

  const Recording recording =
      record_while(python.pid(), {}, [&] { await_cpu(python.pid(), std::chrono::milliseconds(300)); });
  EXPECT_GT(recording.total("samples"), 200);
  EXPECT_EQ(recording.others([&](const NamedSample& sample) {
    std::vector<uint64_t> found;
    for (const NamedFrame& frame : sample.frames) {
      if (!frame.inlined && frame.module != "[python]") found.insert(found.begin(), frame.address % 4096);
    }
    found.resize(expected.size());
    return found == expected;
  }),
            "");
}

}  // namespace
}  // namespace wick::test
