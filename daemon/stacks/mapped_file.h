// An executable file that some sampled process has mapped, and finding it on disk.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <future>
#include <memory>
#include <string>

#include "base/result.h"
#include "bpf/shared.h"
#include "daemon/stacks/file_version.h"
#include "daemon/worker/worker.h"

namespace wick {

class JitProcess;

struct FileKeyOrder {
  bool operator()(const wick_file_key& left, const wick_file_key& right) const {
    return std::memcmp(&left, &right, sizeof(left)) < 0;
  }
};

// Never changes, so every thread may read it. The descriptor closes with the last reference.
class MappedFile {
 public:
  // Starts to open the file, in the background: a file system or a wedged process can block that for ever.
  // `earlier` is the last one whose key differed only in the time of change.
  static std::shared_ptr<const MappedFile> open(const wick_file_record& record,
                                                const MappedFile* earlier = nullptr);

  // Stands for generated code, and cannot be read.
  static std::shared_ptr<const MappedFile> generated(const wick_file_record& record,
                                                     std::shared_ptr<JitProcess> process);

  // This process's vDSO, which is the same in all 64-bit processes.
  static Result<std::shared_ptr<const MappedFile>> vdso();

  MappedFile(uint32_t id, const wick_file_key& key, std::string path,
             std::shared_future<Result<CodeFile>> code);

  [[nodiscard]] uint32_t id() const { return id_; }
  [[nodiscard]] const wick_file_key& key() const { return key_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  // For generated code: whose it is, or else null, and the address of offset 0.
  [[nodiscard]] const std::shared_ptr<JitProcess>& jit_process() const { return jit_process_; }
  [[nodiscard]] uint64_t jit_base() const { return key_.inode << 32; }

  // Waits for the file to open, until a few seconds after it was met, and gives `reader` its CodeFile. Fails
  // if the file has been overwritten by the time the reader is done, since it may then have read another
  // program.
  template <typename Reader>
  [[nodiscard]] auto read(const Reader& reader) const -> decltype(reader(std::declval<const CodeFile&>())) {
    const CodeFile* code = WICK_TRY(wait_until_open());
    auto result = reader(*code);
    WICK_CHECK(check_unchanged(*code));
    return result;
  }

  // Does not wait.
  [[nodiscard]] bool failed_to_open() const;

 private:
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] Result<const CodeFile*> wait_until_open() const;
  [[nodiscard]] Result<> check_unchanged(const CodeFile& code) const;

  uint32_t id_;
  wick_file_key key_;
  std::string path_;
  std::shared_future<Result<CodeFile>> code_;
  std::shared_ptr<const FileVersion> version_;  // Complete once `code_` is. Null if it is not on disk.
  std::chrono::steady_clock::time_point deadline_;
  std::shared_ptr<JitProcess> jit_process_;
};

}  // namespace wick
