#include "profile/pprof/pprof_stream.h"

#include <algorithm>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof_writer.h"

namespace wick {

struct PprofStream::State {
  State(const Profile& profile, Amend amend)
      : columns(profile.columns.size()), writer(profile, std::move(amend)) {}

  size_t columns;
  PprofWriter writer;
  std::vector<int64_t> written;
};

PprofStream::PprofStream(Amend amend) : amend_(std::move(amend)) {}
PprofStream::~PprofStream() = default;

void PprofStream::begin_anew() { state_.reset(); }

Result<> PprofStream::update(const Profile& profile, uint64_t revision, const Write& write) {
  if (std::exchange(revision_, revision) != revision || (state_ && state_->columns != profile.columns.size()))
    begin_anew();
  const bool is_first = !state_;
  if (is_first) state_ = std::make_unique<State>(profile, amend_);
  auto& [columns, writer, written] = *state_;
  std::vector<uint32_t> changed;
  for (uint32_t index = 0; index < profile.samples.size(); ++index) {
    const size_t first = index * columns;
    if (first >= written.size() ||
        !std::ranges::equal(profile.values_of(index), std::span(written).subspan(first, columns))) {
      changed.push_back(index);
    }
  }
  const std::string message = writer.write(changed, written);
  written.resize(profile.values.size());
  for (const uint32_t index : changed) std::ranges::copy(profile.values_of(index), &written[index * columns]);
  return write(gzip_quickly(message), is_first).or_else([this](const Error&) { begin_anew(); });
}

}  // namespace wick
