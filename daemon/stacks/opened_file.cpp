#include "daemon/stacks/opened_file.h"

#include "base/background.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kOpenTimeout = 3s;

Background openers(1024);

}  // namespace

std::shared_ptr<const OpenedFile> OpenedFile::start(std::function<Result<CodeFile>()> open,
                                                    std::shared_ptr<const void> claim) {
  const auto opened = std::make_shared<OpenedFile>();
  opened->claim_ = std::move(claim);
  std::future<Result<>> job = openers.start([opened, open = std::move(open)] {
    opened->settle(open());
    return Result<>();
  });
  if (job.wait_for(0s) == std::future_status::ready) {
    if (const Result<> started = job.get(); !started) opened->settle(Failure(started.error()));
  }
  return opened;
}

std::shared_ptr<const OpenedFile> OpenedFile::of(Result<CodeFile> code) {
  const auto opened = std::make_shared<OpenedFile>();
  opened->settle(std::move(code));
  return opened;
}

void OpenedFile::settle(Result<CodeFile> code) {
  if (const std::optional<struct statx> status = code ? cached_status(code->located) : std::nullopt)
    identity_ = {status->stx_mnt_id, status->stx_ino};
  promise_.set_value(std::move(code));
}

bool OpenedFile::is_pending() const { return code_.wait_for(0s) != std::future_status::ready; }

Result<const CodeFile*> OpenedFile::wait() const {
  if (code_.wait_until(started_ + kOpenTimeout) != std::future_status::ready)
    return fail("opening it takes too long");
  const Result<CodeFile>& code = code_.get();
  if (!code) return Failure(code.error());
  return &*code;
}

}  // namespace wick
