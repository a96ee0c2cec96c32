// An executable file that some sampled process has mapped, and finding it on disk.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

#include "base/result.h"
#include "bpf/shared.h"
#include "daemon/stacks/file_version.h"
#include "daemon/stacks/opened_file.h"

namespace wick {

class GeneratedCode;

struct FileKeyOrder {
  bool operator()(const wick_file_key& left, const wick_file_key& right) const {
    return std::memcmp(&left, &right, sizeof(left)) < 0;
  }
};

// Where a thread has a file mapped.
struct FilePlace {
  uint32_t tid = 0;
  uint64_t start = 0;  // 0 and 0 for the thread's program.
  uint64_t end = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string path;

  static FilePlace of(const wick_file_record& record);
  [[nodiscard]] std::string link() const;  // In /proc.
};

// Every thread may use it. It holds no descriptor itself, but uses an opening for as long as someone keeps
// that.
class MappedFile {
 public:
  static std::shared_ptr<const MappedFile> announced(const wick_file_record& record);

  // Stands for generated code, and cannot be read.
  static std::shared_ptr<const MappedFile> generated(const wick_file_record& record,
                                                     std::shared_ptr<GeneratedCode> process);

  // This process's vDSO, which is the same in all 64-bit processes.
  static Result<std::shared_ptr<const MappedFile>> vdso();

  // That of the record's process, which is read from its memory.
  static std::shared_ptr<const MappedFile> other_vdso(const wick_file_record& record);

  MappedFile(uint32_t id, const wick_file_key& key, std::string path)
      : id_(id), key_(key), path_(std::move(path)) {}

  [[nodiscard]] uint32_t id() const { return id_; }
  [[nodiscard]] const wick_file_key& key() const { return key_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  // For generated code: whose it is, or else null, and the address of offset 0.
  [[nodiscard]] const std::shared_ptr<GeneratedCode>& jit_process() const { return jit_process_; }
  [[nodiscard]] uint64_t jit_base() const { return key_.inode << 32; }

  // Where to open it from now on, and where to try if that fails.
  void note_announced(const FilePlace& place) const;
  void note_sleeper(uint32_t tid, const wick_mapping& mapping) const;

  // Does not wait.
  [[nodiscard]] std::shared_ptr<const OpenedFile> open_anew(std::shared_ptr<const void> claim) const;

  // An opening that someone keeps, or else a new one. Waits for it.
  [[nodiscard]] std::shared_ptr<const OpenedFile> opened() const;

  // Gives `reader` the CodeFile. Fails if the file has been overwritten by the time the reader is done, since
  // it may then have read another program.
  template <typename Reader>
  [[nodiscard]] auto read(const std::shared_ptr<const OpenedFile>& opened, const Reader& reader) const
      -> decltype(reader(std::declval<const CodeFile&>())) {
    const CodeFile* code = WICK_TRY(opened->wait());
    auto result = reader(*code);
    WICK_CHECK(check_unchanged(opened));
    return result;
  }
  template <typename Reader>
  [[nodiscard]] auto read(const Reader& reader) const {
    return read(opened(), reader);
  }

  // Whether `later`, whose key differs only in the time of change, has the same contents. If so, that time no
  // longer casts doubt on this one. Waits for the opening of `later`.
  [[nodiscard]] bool goes_on_as(const MappedFile& later) const;

  // The last time that it was needed.
  [[nodiscard]] bool failed_to_open() const { return failed_to_open_; }

 private:
  struct State;

  [[nodiscard]] Result<> check_unchanged(const std::shared_ptr<const OpenedFile>& opened) const;

  uint32_t id_;
  wick_file_key key_;
  std::string path_;
  std::shared_ptr<State> state_;                 // If it is on disk,
  std::shared_ptr<const OpenedFile> in_memory_;  // and if not.
  std::shared_ptr<GeneratedCode> jit_process_;
  mutable std::atomic<bool> failed_to_open_ = false;
};

}  // namespace wick
