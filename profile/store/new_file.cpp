#include "profile/store/new_file.h"

#include <unistd.h>

#include <cstdio>

#include "base/text.h"

namespace wick {

Result<NewFile> NewFile::create(std::string temporary, std::string path, mode_t mode) {
  ::unlink(temporary.c_str());
  Fd file(::open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) {
    const int code = errno;
    return fail_errno("cannot write " + printable(path), code == ENOSPC ? "free some space there" : "", code);
  }
  return NewFile(std::move(temporary), std::move(path), std::move(file));
}

NewFile::~NewFile() {
  if (file_) ::unlink(temporary_.c_str());
}

Result<> NewFile::write(std::string_view bytes) {
  const Result<> written = write_all(fd(), bytes);
  if (written && ::fsync(fd()) == 0) return {};
  const int code = written ? errno : written.error().code;
  return fail_errno("cannot write " + printable(path_), "free some space there", code);
}

Result<> NewFile::rename(Existing existing) {
  const unsigned flags = existing == Existing::kRefuse ? RENAME_NOREPLACE : 0;
  if (::renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), flags) != 0) {
    return fail_errno("cannot store " + printable(path_));
  }
  file_.reset();
  return sync_path(path_.substr(0, path_.rfind('/') + 1) + ".");
}

Result<> sync_path(const std::string& path) {
  const Fd file = WICK_TRY(open_file(path));
  if (::fsync(file.get()) != 0) return fail_errno("cannot sync " + printable(path));
  return {};
}

}  // namespace wick
