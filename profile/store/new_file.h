// A file that appears whole or not at all: written under a temporary name, synced, and then renamed.
#pragma once

#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

class NewFile {
 public:
  enum class Existing { kRefuse, kReplace };

  // The caller must be the only one to use `temporary`, which is replaced if it is there.
  static Result<NewFile> create(std::string temporary, std::string path, mode_t mode);
  NewFile(NewFile&&) = default;
  ~NewFile();  // Removes the file unless it was renamed.

  [[nodiscard]] int fd() const { return file_.get(); }

  // Writes and syncs.
  Result<> write(std::string_view bytes);

  // Renames, and syncs the folder. A refusal has the code EEXIST.
  Result<> rename(Existing existing);

 private:
  NewFile(std::string temporary, std::string path, Fd file)
      : temporary_(std::move(temporary)), path_(std::move(path)), file_(std::move(file)) {}

  std::string temporary_;
  std::string path_;
  Fd file_;
};

// Waits until a file or a folder is on the disk.
Result<> sync_path(const std::string& path);

}  // namespace wick
