#include "profile/pprof/pprof_stream.h"

#include <algorithm>

#include "profile/pprof/gzip.h"
#include "profile/pprof/open_waits.h"
#include "profile/pprof/pprof_writer.h"

namespace wick {

struct PprofStream::State {
  State(const Profile& profile, Amend amend)
      : columns(profile.columns.size()), writer(profile, std::move(amend)), markers(profile, writer) {}

  // The rows before this one are as they were written.
  [[nodiscard]] size_t first_to_compare(const Revision& revision) const {
    if (!revision.changes || columns == 0) return 0;
    const size_t rows = written.size() / columns;
    const uint64_t unseen = revision.changes->count - changes_seen;
    if (unseen > 1) return 0;
    return unseen == 1 ? std::min(rows, revision.changes->first_row) : rows;
  }

  std::string write_changes(const Profile& profile, const Revision& revision) {
    std::vector<uint32_t> changed;
    for (size_t index = first_to_compare(revision); index < profile.samples.size(); ++index) {
      const size_t first = index * columns;
      if (first >= written.size() ||
          !std::ranges::equal(profile.values_of(index), std::span(written).subspan(first, columns))) {
        changed.push_back(index);
      }
    }
    // The writer then encodes each label set once, and the member packs better.
    std::ranges::sort(changed, {},
                      [&](uint32_t index) { return std::pair(profile.samples[index].labels, index); });
    changes_seen = revision.changes ? revision.changes->count : 0;
    std::string message = writer.write(changed, written);
    written.resize(profile.values.size());
    for (const uint32_t index : changed)
      std::ranges::copy(profile.values_of(index), &written[index * columns]);
    return message;
  }

  size_t columns;
  PprofWriter writer;
  MarkerWriter markers;
  std::vector<int64_t> written;
  uint64_t changes_seen = 0;
};

PprofStream::PprofStream(Amend amend) : amend_(std::move(amend)) {}
PprofStream::~PprofStream() = default;

void PprofStream::begin_anew() { state_.reset(); }

// A wait's row and the end of its marker share a member, so that a file that is cut short has both or
// neither. The first member has no markers, since readers take a file of one member for a finished profile.
Result<> PprofStream::update(const Profile& profile, const Revision& revision, const Write& write) {
  if (std::exchange(revision_, revision.number) != revision.number ||
      (state_ && state_->columns != profile.columns.size())) {
    begin_anew();
  }
  const auto send = [&](const std::string& message, bool is_first) {
    return write(gzip_quickly(message), is_first).or_else([this](const Error&) { begin_anew(); });
  };
  const bool is_first = !state_;
  if (is_first) state_ = std::make_unique<State>(profile, amend_);
  std::string message = state_->write_changes(profile, revision);
  if (is_first) WICK_CHECK(send(std::exchange(message, {}), true));
  if (revision.open != nullptr) message += state_->markers.write(*revision.open);
  return is_first && message.empty() ? Result<>() : send(message, false);
}

}  // namespace wick
