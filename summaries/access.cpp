#include "summaries/access.h"

#include <sys/stat.h>
#include <unistd.h>

namespace wick {
namespace {

// For a file in another group, whose members may be in the first or not.
mode_t for_any_group(mode_t mode) {
  const mode_t both = mode & mode >> 3 & S_IRWXO;
  return (mode & S_IRWXU) | both << 3 | both;
}

void share_like(const Fd& file, const struct stat& model) {
  struct stat own{};
  const mode_t mode = model.st_mode & ACCESSPERMS;
  if (::fstat(file.get(), &own) == 0 && own.st_uid == model.st_uid && own.st_gid == model.st_gid &&
      (own.st_mode & ACCESSPERMS) == mode)
    return;
  const bool has_group =
      ::fchown(file.get(), model.st_uid, model.st_gid) == 0 || ::fchown(file.get(), -1, model.st_gid) == 0;
  ::fchmod(file.get(), has_group ? mode : for_any_group(mode));
}

}  // namespace

void share_summary(const Fd& summary, const SummaryHead& head, const std::string& folder) {
  std::optional<struct stat> model;
  for (const SummarizedFile& entry : head.files) {
    struct stat file{};
    if (::lstat((folder + "/" + entry.file.name).c_str(), &file) != 0) continue;
    if (!model) model = file;
    // What a link leads to can lie in a private folder.
    const bool is_link = S_ISLNK(file.st_mode);
    if (is_link || file.st_uid != model->st_uid) model->st_uid = ::geteuid();
    model->st_mode &= is_link ? S_IRWXU : file.st_mode;
    if (file.st_gid != model->st_gid) model->st_mode = for_any_group(model->st_mode);
  }
  if (!model) return;
  model->st_mode = (model->st_mode & (S_IRGRP | S_IROTH)) | S_IRUSR | S_IWUSR;
  share_like(summary, *model);
}

void share_summary_folder(const Fd& summaries, const std::string& folder) {
  struct stat model{};
  if (::stat(folder.c_str(), &model) != 0) return;
  // In a shared folder such as /tmp, others cannot replace the profiles, and must not replace these.
  if ((model.st_mode & S_ISVTX) != 0) {
    model.st_uid = ::geteuid();
    model.st_mode &= ~(S_IWGRP | S_IWOTH);
  }
  share_like(summaries, model);
}

}  // namespace wick
