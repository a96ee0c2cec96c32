// Files that are cut short, lie about their size or are no files, given to a real worker.
#include <elf.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "daemon/stacks/mapped_file.h"
#include "symbolizer/worker/worker.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

class BadElfFile : public testing::Test {
 protected:
  // A restart would mean that a file had used up the worker's time or memory.
  void TearDown() override {
    ASSERT_EQ(error_of(subject_), "");
    EXPECT_EQ(worker_.usage().restarts, 0);
    const std::string children = read_file("/proc/thread-self/children", 100).value();
    const std::string status =
        read_file("/proc/" + std::to_string(std::stoi(children)) + "/status", 1 << 16).value();
    const int peak = std::stoi(status.substr(status.find("VmHWM:") + 6)) / 1024;
    RecordProperty("peak_mib", peak);
    EXPECT_LT(peak, 32);
  }

  // Of asking for the file's table and for a name. Empty if both succeed.
  std::string error_of(const std::string& path) {
    const CodeFile file{.id = ++files_, .fd = open_file(path, O_RDONLY | O_NONBLOCK).value(), .path = path};
    const Result<UnwindTable> table = worker_.unwind_table(file);
    const Result<FileSymbols> names = worker_.symbolize(file, std::vector{FileOffset{0x1100}});
    EXPECT_EQ(table.has_value(), names.has_value());
    return names ? "" : names.error().message;
  }

  // The subject, with `section` swollen to 64 MiB of zeros and compressed.
  std::string bomb(const std::string& section, const std::string& format) {
    std::filesystem::resize_file(folder_.write("zeros", ""), 64 << 20);
    const std::string path = folder_ / "bomb";
    EXPECT_EQ(run({"objcopy", "--update-section", section + "=" + folder_ / "zeros", subject_, path}).status,
              0);
    EXPECT_EQ(run({"objcopy", "--compress-debug-sections=" + format, path}).status, 0);
    return path;
  }

  Elf64_Ehdr& header() { return *reinterpret_cast<Elf64_Ehdr*>(image_.data()); }
  std::span<Elf64_Shdr> sections() {
    return {reinterpret_cast<Elf64_Shdr*>(&image_[header().e_shoff]), header().e_shnum};
  }

  TempDir folder_;
  std::string subject_ = build_path("tests/symbolizer/worker/libworker_subject.so");
  std::string image_ = read_file(subject_, 1 << 20).value();
  Worker worker_{{.program = build_path("tests/symbolizer/worker/worker_host")}};
  uint64_t files_ = 0;
};

TEST_F(BadElfFile, CutShortAnywhere) {
  EXPECT_EQ(error_of(folder_.write("cut", image_.substr(0, 20))), "not an ELF file");
  for (size_t size = 0; size < image_.size(); size += 61)
    error_of(folder_.write("cut", image_.substr(0, size)));
}

TEST_F(BadElfFile, EachSectionClaimsATerabyte) {
  for (Elf64_Shdr& section : sections()) {
    const uint64_t size = std::exchange(section.sh_size, uint64_t{1} << 40);
    EXPECT_EQ(error_of(folder_.write("lying", image_)), "");
    section.sh_size = size;
  }
}

TEST_F(BadElfFile, MillionsOfSectionsInASparseFile) {
  constexpr size_t kCount = 4'000'000;
  sections()[0].sh_size = kCount;
  header().e_shnum = 0;
  const std::string path = folder_.write("sparse", image_);
  std::filesystem::resize_file(path, image_.size() + kCount * sizeof(Elf64_Shdr));
  EXPECT_THAT(error_of(path), HasSubstr("claims 4000000 sections"));
}

TEST_F(BadElfFile, ACompressedSectionClaimsAGigabyte) {
  Elf64_Shdr& names = sections()[header().e_shstrndx];
  const Elf64_Chdr claim{.ch_type = ELFCOMPRESS_ZLIB, .ch_size = 1 << 30, .ch_addralign = 1};
  names.sh_flags |= SHF_COMPRESSED;
  std::memcpy(&image_[names.sh_offset], &claim, sizeof claim);
  EXPECT_THAT(error_of(folder_.write("lying", image_)), HasSubstr("claim to hold 1073741824"));
}

TEST_F(BadElfFile, ACompressedSectionIsABomb) {
  for (const char* format : {"zlib", "zlib-gnu", "zstd"}) {
    EXPECT_THAT(error_of(bomb(".debug_str", format)), HasSubstr("claim to hold")) << format;
  }
}

// Opening a FIFO that has no writer would block for good.
TEST_F(BadElfFile, AFifoHasTakenItsPlace) {
  const std::string path = folder_.write("library", "");
  struct stat status{};
  const auto open_as_sampled = [&] {
    wick_file_record record{.key = {.inode = status.st_ino}};
    record.key.modified_seconds = status.st_mtim.tv_sec;
    record.key.modified_nanoseconds = status.st_mtim.tv_nsec;
    record.key.changed_seconds = status.st_ctim.tv_sec;
    record.key.changed_nanoseconds = status.st_ctim.tv_nsec;
    record.path_is_whole = 1;
    for (std::filesystem::path rest = path; rest.has_filename(); rest = rest.parent_path()) {
      record.path_size += rest.filename().string().copy(record.path + record.path_size, NAME_MAX) + 1;
    }
    const Result<> opened = MappedFile::announced(record)->read([](const CodeFile&) { return Result<>(); });
    return opened ? "opened" : opened.error().message;
  };
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  ASSERT_EQ(open_as_sampled(), "opened");

  // Even one with the same inode number, size and time.
  std::filesystem::remove(path);
  ASSERT_EQ(::mkfifo(path.c_str(), 0644), 0);
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_EQ(open_as_sampled(), "it was gone before it could be opened");
  EXPECT_EQ(error_of(path), "not an ELF file");
}

}  // namespace
}  // namespace wick::test
