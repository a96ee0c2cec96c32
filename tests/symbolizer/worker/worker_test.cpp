#include "symbolizer/worker/worker.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <random>
#include <thread>

#include "symbolizer/elf/elf_file.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* kLibc = "/lib/x86_64-linux-gnu/libc.so.6";

CodeFile code_file(const std::string& path, uint64_t id = 1) {
  return {.id = id, .fd = open_file(path).value(), .path = path, .uid = ::getuid(), .gid = ::getgid()};
}

std::vector<FileOffset> entry_point_of(const std::string& path) {
  const ElfFile elf = ElfFile::open(open_file(path).value()).value();
  const ElfAddress entry{reinterpret_cast<const Elf64_Ehdr*>(elf.bytes().data())->e_entry};
  return {code_segment(elf.segments(), entry)->to_offset(entry)};
}

std::string proc_file(pid_t pid, const std::string& name) {
  return read_file("/proc/" + std::to_string(pid) + "/" + name, 1 << 20).value_or("");
}

bool is_running(pid_t pid) {
  const std::string status = proc_file(pid, "status");
  return !status.empty() && status.find("(zombie)") == std::string::npos;
}

class WorkerTest : public testing::Test {
 protected:
  WorkerOptions misbehaving(const std::string& how) {
    std::filesystem::create_symlink(options_.program, folder_ / how);
    return {.program = folder_ / how};
  }

  // "inner outer", or the error.
  std::string names(Worker& worker, const CodeFile& file) {
    const Result<FileSymbols> result = worker.symbolize(file, entry_);
    if (!result) return result.error().message;
    std::string text;
    for (const SourceFrame& frame : result->symbols.at(0).frames)
      text += (text.empty() ? "" : " ") + frame.function;
    return text;
  }

  TempDir folder_;
  WorkerOptions options_{.program = build_path("tests/symbolizer/worker/worker_host")};
  CodeFile subject_ = code_file(build_path("tests/symbolizer/worker/libworker_subject.so"));
  std::vector<FileOffset> entry_ = entry_point_of(subject_.path);
};

TEST_F(WorkerTest, CompressedDwarfThatIsLargerThanItsHeapGivesInlinedCalls) {
  const ElfFile elf = ElfFile::open(open_file(subject_.path).value()).value();
  const std::span<const uint8_t> own = elf.section(".debug_str").value().bytes;
  std::string strings(own.begin(), own.end());
  std::minstd_rand random(1);
  while (strings.size() < (size_t{40} << 20))
    strings.append(std::to_string(random())).append(150, 'x') += '\0';
  const std::string large = folder_ / "large";
  ASSERT_EQ(run({"objcopy", "--update-section", ".debug_str=" + folder_.write("strings", strings),
                 subject_.path, large})
                .status,
            0);

  options_.memory_limit = size_t{32} << 20;
  for (const std::string format : {"zlib", "zstd"}) {
    ASSERT_EQ(run({"objcopy", "--compress-debug-sections=" + format, large, folder_ / format}).status, 0);
    Worker worker(options_);
    EXPECT_EQ(names(worker, code_file(folder_ / format)), "inner outer") << format;
  }
}

TEST_F(WorkerTest, ReturnsTheTableThatTheCompilerMakes) {
  const Result<UnwindTable> table = Worker(options_).unwind_table(code_file(kLibc));
  ASSERT_OK(table);
  const UnwindTable expected = compile_unwind_table(ElfFile::open(open_file(kLibc).value()).value()).value();
  EXPECT_TRUE(table->words == expected.words);
  EXPECT_EQ(std::memcmp(&table->layout, &expected.layout, sizeof expected.layout), 0);
}

TEST_F(WorkerTest, AnswersEveryOffsetOfALongListInOrder) {
  std::vector<FileOffset> offsets(10'000, FileOffset{1 << 30});
  offsets.back() = entry_[0];
  const Result<FileSymbols> result = Worker(options_).symbolize(subject_, offsets);
  ASSERT_OK(result);
  ASSERT_EQ(result->symbols.size(), offsets.size());
  EXPECT_TRUE(result->symbols.front().frames.empty());
  EXPECT_EQ(result->symbols.back().frames.at(0),
            (SourceFrame{"inner", "inner", source_path("tests/symbolizer/worker/programs/subject.c"), 4, 4}));
  EXPECT_EQ(result->build_id.size(), 40);
  EXPECT_NE(code_segment(result->segments, entry_[0]), nullptr);
}

TEST_F(WorkerTest, FetchesADebugFileThroughTheDaemon) {
  ASSERT_EQ(run({"objcopy", "--only-keep-debug", subject_.path, folder_ / "debug"}).status, 0);
  ASSERT_EQ(
      run({"objcopy", "-S", "--add-gnu-debuglink", folder_ / "debug", subject_.path, folder_ / "lib"}).status,
      0);
  Worker worker(options_);
  EXPECT_EQ(names(worker, code_file(folder_ / "lib")), "inner outer");
}

TEST_F(WorkerTest, NamesTheVdsoFromMemory) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  const CodeFile vdso{.fd = memory_file({reinterpret_cast<const char*>(header), size}).value(),
                      .path = "[vdso]"};
  std::vector<FileOffset> offsets;
  offsets.reserve(size);
  for (uint64_t offset = 0; offset < size; ++offset) offsets.push_back(FileOffset{offset});
  const Result<FileSymbols> result = Worker(options_).symbolize(vdso, offsets);
  ASSERT_OK(result);
  EXPECT_TRUE(std::ranges::any_of(result->symbols, [](const Symbolized& symbol) {
    return !symbol.frames.empty() && symbol.frames.back().function == "__vdso_clock_gettime";
  }));
}

TEST_F(WorkerTest, AFileThatIsNotElfIsAnErrorAndCostsNoRestart) {
  Worker worker(options_);
  EXPECT_EQ(names(worker, code_file(folder_.write("text", "hello"), 2)), "not an ELF file");
  EXPECT_EQ(names(worker, subject_), "inner outer");
  EXPECT_EQ(worker.usage().restarts, 0);
}

TEST_F(WorkerTest, DwarfThatDoesNotFitInMemoryLeavesTheSymbolTable) {
  options_.memory_limit = 6 << 20;
  Worker worker(options_);
  const Result<FileSymbols> result = worker.symbolize(code_file(kLibc), entry_point_of(kLibc));
  ASSERT_OK(result);
  EXPECT_EQ(result->symbols.at(0).frames.at(0).function, "__libc_main");
  EXPECT_EQ(result->symbols.at(0).frames.at(0).line, 0);
  EXPECT_EQ(worker.usage().restarts, 1);
}

TEST_F(WorkerTest, MemoryGoesBackWhenAFileIsForgottenOrOverTheCacheLimit) {
  constexpr size_t kLibcDwarf = 8 << 20;
  const std::vector<FileOffset> entry = entry_point_of(kLibc);
  Worker roomy(options_);
  names(roomy, subject_);
  const size_t small = roomy.usage().memory_bytes + kLibcDwarf / 2;
  roomy.symbolize(code_file(kLibc, 2), entry).value();
  names(roomy, subject_);
  EXPECT_GT(roomy.usage().memory_bytes, small);
  roomy.forget(2);
  EXPECT_TRUE(eventually([&] { return roomy.usage().memory_bytes < small; }));

  options_.cache_limit = kLibcDwarf / 2;
  Worker tight(options_);
  tight.symbolize(code_file(kLibc, 2), entry).value();
  EXPECT_TRUE(eventually([&] { return tight.usage().memory_bytes < small; }));
}

TEST_F(WorkerTest, AProcessKilledBetweenCallsIsReplacedAndNoFileIsBlamed) {
  Worker worker(options_);
  names(worker, subject_);
  const WorkerUsage before = worker.usage();
  const auto cpu_before = worker.cpu_time();
  ASSERT_GT(before.pid, 0);
  ::kill(before.pid, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(before.pid); }));
  EXPECT_EQ(names(worker, subject_), "inner outer");
  EXPECT_EQ(worker.usage().restarts, 1);
  EXPECT_GT(worker.cpu_time(), cpu_before);
}

TEST_F(WorkerTest, AProcessStoppedOrKilledInACallIsReplacedAndNoFileIsBlamed) {
  for (const bool killed : {false, true}) {
    options_.patience = killed ? 60s : 300ms;
    Worker worker(options_);
    names(worker, subject_);
    const pid_t pid = worker.usage().pid;
    ASSERT_GT(pid, 0);
    ::kill(pid, SIGSTOP);
    const std::jthread killer([&] {
      std::this_thread::sleep_for(100ms);
      if (killed) ::kill(pid, SIGKILL);
    });
    EXPECT_EQ(names(worker, subject_), "inner outer");
    EXPECT_EQ(worker.usage().restarts, 1);
    EXPECT_EQ(worker.usage().reduced_files, 0);
  }
}

TEST_F(WorkerTest, DwarfIsLeftOutWhileTheSharedRoomIsShort) {
  options_.shared_room = std::make_shared<SharedRoom>();
  options_.shared_room->set_limits({.file_pages = 4 << 20});
  Worker worker(options_);
  const auto has_line = [&] {
    const FileSymbols result = worker.symbolize(code_file(kLibc), entry_point_of(kLibc)).value();
    return result.symbols.at(0).frames.at(0).line != 0;
  };
  EXPECT_TRUE(eventually([&] { return !has_line(); }));
  EXPECT_EQ(worker.usage().reduced_files, 1);

  options_.shared_room->set_limits({SIZE_MAX, SIZE_MAX, SIZE_MAX, 4 << 20});
  EXPECT_TRUE(has_line());
  EXPECT_EQ(worker.usage().reduced_files, 0);
}

TEST_F(WorkerTest, ReadingALargeFileKeepsLittleOfItResident) {
  // The worker takes the checksum of all of a debug file.
  constexpr size_t kSize = 400 << 20;
  ASSERT_EQ(run({"objcopy", "--only-keep-debug", subject_.path, folder_ / "debug"}).status, 0);
  std::filesystem::resize_file(folder_ / "debug", kSize);
  ASSERT_EQ(
      run({"objcopy", "-S", "--add-gnu-debuglink", folder_ / "debug", subject_.path, folder_ / "lib"}).status,
      0);
  options_.shared_room = std::make_shared<SharedRoom>();
  options_.shared_room->set_limits({SIZE_MAX, SIZE_MAX, SIZE_MAX, 4 << 20});
  Worker worker(options_);
  EXPECT_EQ(names(worker, code_file(folder_ / "lib")), "inner outer");
  const std::string status = proc_file(worker.usage().pid, "status");
  EXPECT_LT(std::stoull(status.substr(status.find("VmHWM:") + 6)) << 10, kSize / 2);
}

TEST_F(WorkerTest, ATableOverTheLimitIsRefusedWithTheFix) {
  const Result<UnwindTable> table = Worker(options_).unwind_table(code_file(kLibc), 4096);
  ASSERT_FALSE(table);
  EXPECT_THAT(table.error().text(), HasSubstr("budget.memory"));
}

TEST_F(WorkerTest, AnEvictedProcessEndsAndCountsAsNoRestart) {
  Worker worker(options_);
  names(worker, subject_);
  const pid_t pid = worker.usage().pid;
  worker.evict();
  EXPECT_TRUE(eventually([&] { return !is_running(pid); }));
  EXPECT_EQ(names(worker, subject_), "inner outer");
  EXPECT_EQ(worker.usage().restarts, 0);
}

TEST_F(WorkerTest, AFileThatKillsTwoProcessesIsNotTriedAgainAtOnce) {
  Worker worker(misbehaving("crash"));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(names(worker, subject_), "the worker exited with status 7");
  EXPECT_EQ(worker.usage().restarts, 1);
}

TEST_F(WorkerTest, AHungProcessIsKilled) {
  WorkerOptions options = misbehaving("hang");
  options.patience = 200ms;
  Worker worker(options);
  EXPECT_EQ(worker.unwind_table(subject_).error().message, "the worker spun without progress for 200ms");
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(WorkerTest, AProcessThatBreaksTheProtocolIsNotBelieved) {
  for (const auto& [how, error] : {std::pair{"garble", "malformed"},
                                   {"miscount", "wrong number"},
                                   {"want_kallsyms", "does not need"},
                                   {"nag", "too many files"}}) {
    Worker worker(misbehaving(how));
    EXPECT_THAT(names(worker, subject_), HasSubstr(error));
  }
}

TEST_F(WorkerTest, AProgramThatIsNoWorkerIsAnError) {
  for (const std::string& program : {std::string("/bin/true"), folder_ / "missing"}) {
    Worker worker({.program = program});
    EXPECT_THAT(names(worker, subject_), HasSubstr("cannot start " + program));
  }
}

TEST_F(WorkerTest, CancelEndsTheRunningCallAndAllLaterOnes) {
  WorkerOptions options = misbehaving("hang");
  options.patience = options.timeout = 1h;
  Worker worker(options);
  const std::jthread canceller([&] {
    eventually([&] { return worker.cpu_time() > 50ms; });
    worker.cancel();
  });
  EXPECT_EQ(worker.symbolize(subject_, entry_).error().code, ECANCELED);
  EXPECT_EQ(worker.unwind_table(subject_).error().code, ECANCELED);
}

TEST_F(WorkerTest, TheProcessOutlivesTheThreadThatStartedIt) {
  Worker worker(options_);
  std::thread([&] { names(worker, subject_); }).join();
  EXPECT_EQ(names(worker, subject_), "inner outer");
  EXPECT_EQ(worker.usage().restarts, 0);
}

TEST_F(WorkerTest, ABusyProcessDiesWithTheDaemon) {
  const WorkerOptions options = misbehaving("hang");
  const auto die_during_a_call = [&] {
    Worker worker(options);
    const std::jthread caller([&] { worker.unwind_table(subject_); });
    eventually([&] { return worker.cpu_time() > 50ms; });
    folder_.write("pid", std::to_string(worker.usage().pid));
    ::raise(SIGKILL);
  };
  EXPECT_EXIT(die_during_a_call(), testing::KilledBySignal(SIGKILL), "");
  const pid_t pid = std::stoi(read_file(folder_ / "pid", 16).value());
  ASSERT_GT(pid, 0);
  EXPECT_TRUE(eventually([&] { return !is_running(pid); }));
}

TEST_F(WorkerTest, TheProcessIsNobodyAndInheritsNothing) {
  WICK_NEEDS_ROOT();
  const Fd inheritable(::fcntl(subject_.fd.get(), F_DUPFD, 100));
  Worker worker(options_);
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    names(worker, subject_);
  }).join();
  const pid_t pid = worker.usage().pid;
  for (const char* line :
       {"Name:\twick-worker\n", "Uid:\t65534\t65534\t65534\t65534\n", "Gid:\t65534\t65534\t65534\t65534\n",
        "Groups:\t \n", "CapPrm:\t0000000000000000\n", "SigBlk:\t0000000000000000\n", "NoNewPrivs:\t1\n",
        "Seccomp:\t2\n"}) {
    EXPECT_THAT(proc_file(pid, "status"), HasSubstr(line));
  }
  EXPECT_EQ(::getpgid(pid), pid);
  const std::string fds = "/proc/" + std::to_string(pid) + "/fd/";
  EXPECT_EQ(std::filesystem::read_symlink(fds + "1"), "/dev/null");
  EXPECT_FALSE(std::filesystem::is_symlink(fds + std::to_string(inheritable.get())));
}

}  // namespace
}  // namespace wick::test
