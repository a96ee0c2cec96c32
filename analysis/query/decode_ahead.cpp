#include "analysis/query/decode_ahead.h"

#include <algorithm>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/store/journal.h"

namespace wick {
namespace {

// With more threads than this, the caller's share of the work is what takes the time.
constexpr unsigned kMostThreads = 8;
constexpr size_t kFilesPerThread = 4;
constexpr size_t kMostUnpacked = size_t{64} << 20;

}  // namespace

Result<> DecodeAhead::add(Result<std::string> bytes, Prepare prepare) {
  static const size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  const auto file = std::make_shared<File>();
  file->unpacked = bytes ? std::max(unpacked_size(*bytes), bytes->size()) : 0;
  file->bytes = std::move(bytes);
  file->prepare = std::move(prepare);
  while (!files_.empty() &&
         (files_.size() >= threads * kFilesPerThread || unpacked_ + file->unpacked > kMostUnpacked)) {
    WICK_CHECK(finish_oldest());
  }

  file->job = std::packaged_task<Finish()>([&own = *file]() -> Finish {
    if (!own.bytes) return own.prepare(Failure(own.bytes.error()));
    std::optional<Result<Profile>> profile = decode_pprof_as_written(*own.bytes);
    return profile ? own.prepare(std::move(*profile)) : Finish();
  });
  file->done = file->job.get_future();
  if (threads_.size() < threads) threads_.emplace_back("wick-decode");
  file->thread = &threads_[added_++ % threads];
  file->thread->post([file] { file->job(); });
  files_.push_back(file);
  unpacked_ += file->unpacked;
  return {};
}

Result<> DecodeAhead::finish_all() {
  while (!files_.empty()) WICK_CHECK(finish_oldest());
  return {};
}

Result<> DecodeAhead::finish_oldest() {
  const std::shared_ptr<File> file = std::move(files_.front());
  files_.pop_front();
  unpacked_ -= file->unpacked;
  Finish finish = file->done.get();
  if (!finish) return file->prepare(decode_also_unfinished(*file->bytes))();
  Result<> result = finish();
  // Freeing a profile is a quarter of the caller's work, and quicker in the thread that allocated it.
  file->thread->post([finished = std::move(finish)] {});
  return result;
}

}  // namespace wick
