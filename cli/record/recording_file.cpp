#include "cli/record/recording_file.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"

namespace wick {
namespace {

// Some seconds of a busy program.
constexpr size_t kLeastRoom = size_t{256} << 10;

constexpr std::chrono::seconds kRetryAfter(10);

void mark_unfinished(Metadata& metadata) {
  metadata.lost["unfinished"] = 1;
  metadata.runs = 0;
}

}  // namespace

Result<> RecordingFile::check(const std::string& path) {
  if (path.empty()) return fail("the name of the output file is empty", "name another file with -o");
  return is_stream(path) ? Result<>() : check_room(path, kLeastRoom);
}

RecordingFile::RecordingFile(std::string path)
    : path_(std::move(path)), is_stream_(is_stream(path_)), stream_(mark_unfinished) {}

void RecordingFile::update(const Profile& profile, const Revision& revision) {
  const Time now = std::chrono::steady_clock::now();
  if (is_stream_ || now < next_write_.load()) return;
  const Result<> written = stream_.update(profile, revision, std::bind_front(&RecordingFile::write, this));
  if (written) return;
  follow_from(now + kRetryAfter);
  if (!std::exchange(has_failed_, true))
    print_error({written.error().message + "; recording continues in memory", "free some space there"});
}

Result<> RecordingFile::write(const std::string& member, bool is_first) {
  if (is_first) {
    file_ = WICK_TRY(replace_output(path_, member, OutputKind::kProfile, file_));
    return {};
  }
  const off_t whole = ::lseek(file_.get(), 0, SEEK_END);
  const Result<> written = write_all(file_.get(), member);
  if (written) return {};
  std::ignore = ::ftruncate(file_.get(), whole);
  return fail_errno("cannot add to " + printable(path_), {}, written.error().code);
}

Result<> RecordingFile::finish(std::string_view bytes) {
  if (is_stream_) return write_output(path_, bytes, OutputKind::kProfile);
  const Result<Fd> replaced = replace_output(path_, bytes, OutputKind::kProfile, file_);
  if (replaced) return {};

  std::error_code error;
  std::string elsewhere = std::filesystem::temp_directory_path(error) / "wick-XXXXXX.pb.gz";
  if (error || !Fd(::mkstemps(elsewhere.data(), std::string_view(".pb.gz").size())))
    return Failure(replaced.error());
  if (!replace_output(elsewhere, bytes, OutputKind::kProfile)) {
    ::unlink(elsewhere.c_str());
    return Failure(replaced.error());
  }
  return fail(replaced.error().message, "take the whole recording from " + printable(elsewhere));
}

}  // namespace wick
