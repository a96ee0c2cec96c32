// Names in the running kernel, against /proc/kallsyms.
#include "daemon/window/symbol_cache.h"

#include <bpf/bpf.h>
#include <gmock/gmock.h>

#include <sstream>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using Listed = std::multimap<uint64_t, std::string>;

// By address, those whose lines contain `text`. The kernel can skip a line when a BPF program goes during the
// reading, so there are two.
Listed listed(const std::string& text) {
  constexpr size_t kName = 19;
  Listed found;
  const auto all = [] { return read_file("/proc/kallsyms", SIZE_MAX).value(); };
  std::istringstream lines(all() + all());
  for (std::string line; std::getline(lines, line);) {
    if ((line + "\n").find(text) != std::string::npos)
      found.emplace(std::stoull(line, nullptr, 16), line.substr(kName, line.find('\t') - kName));
  }
  return found;
}

// Its name is this process's own, since tests run side by side.
struct Loaded {
  explicit Loaded(const std::string& prefix) {
    const std::string name = prefix + std::to_string(::getpid());
    const std::array<bpf_insn, 2> code = {{{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}}};
    fd = Fd(
        bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, name.c_str(), "GPL", code.data(), code.size(), nullptr));
    const Listed found = listed("_" + name + "\t");
    if (!found.empty()) std::tie(address, listed_name) = *found.begin();
  }

  Fd fd;
  uint64_t address = 0;
  std::string listed_name;
};

class KernelNames : public testing::Test {
 protected:
  std::string name_at(uint64_t address) {
    cache_.kernel_version();
    const KnownSymbols::Place* place = cache_.resolve_kernel({&address, 1}).find(address);
    return place == nullptr ? "no answer" : place->frames.empty() ? "" : *place->frames[0].function;
  }

  // In bytes, of which /proc/kallsyms has millions.
  uint64_t read_by_worker() {
    const std::string io = read_file("/proc/" + std::to_string(worker_.usage().pid) + "/io", 4096).value();
    return std::stoull(io.substr(io.find(' ')));
  }

  Worker worker_;
  SymbolCache cache_{worker_, 1 << 20};
};

TEST_F(KernelNames, BpfProgramsComeAndGoWithoutANewReadingOfAllSymbols) {
  WICK_NEEDS_ROOT();
  Loaded early("early");
  EXPECT_EQ(name_at(listed(" vfs_read\n").begin()->first + 1), "vfs_read");
  const uint64_t read = read_by_worker();
  EXPECT_GT(read, 1'000'000U);

  Loaded late("late");
  ASSERT_TRUE(late.fd);
  if (late.address == 0) GTEST_SKIP() << "this kernel does not list BPF programs in kallsyms";
  EXPECT_EQ(name_at(early.address + 1), early.listed_name);
  EXPECT_EQ(name_at(late.address + 1), late.listed_name);

  const uint64_t version = cache_.kernel_version();
  const Loaded unsampled("other");
  EXPECT_EQ(cache_.kernel_version(), version);

  // Another test's program may take its place.
  for (Loaded* program : {&late, &early}) {
    program->fd.reset();
    EXPECT_TRUE(eventually([&] { return name_at(program->address + 1) != program->listed_name; }));
    EXPECT_NE(name_at(program->address + 1), early.listed_name);
  }
  EXPECT_LT(read_by_worker() - read, 100'000U);
}

TEST_F(KernelNames, AnAddressWithoutANameIsAskedForAgainOnceAProgramMayHaveTakenIt) {
  WICK_NEEDS_ROOT();
  const Loaded first("first");
  if (first.address == 0) GTEST_SKIP() << "this kernel does not list BPF programs in kallsyms";
  const uint64_t version = cache_.kernel_version();
  EXPECT_EQ(name_at(UINT64_MAX - 1), "");
  const Loaded second("second");
  EXPECT_GT(cache_.kernel_version(), version);
}

TEST_F(KernelNames, EachFunctionOfABpfProgramHasItsOwnName) {
  WICK_NEEDS_ROOT();
  EXPECT_EQ(name_at(listed(" vfs_read\n").begin()->first + 1), "vfs_read");
  const auto programs = Programs::load().value();
  std::array<uint64_t, 256> starts{};
  bpf_prog_info info{.nr_jited_ksyms = starts.size(),
                     .jited_ksyms = reinterpret_cast<uintptr_t>(starts.data())};
  uint32_t size = sizeof(info);
  ASSERT_EQ(bpf_obj_get_info_by_fd(bpf_program__fd(programs->skeleton().progs.on_timer), &info, &size), 0);
  ASSERT_GT(info.nr_jited_ksyms, 5U);

  const Listed names = listed("[bpf]");
  if (names.empty()) GTEST_SKIP() << "this kernel does not list BPF programs in kallsyms";
  for (const uint64_t start : std::span(starts).first(info.nr_jited_ksyms))
    EXPECT_THAT(names, testing::Contains(testing::Pair(start, name_at(start))));
}

}  // namespace
}  // namespace wick::test
