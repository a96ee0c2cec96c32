// Waits that have not ended, and whose time is in no window yet. A query gets them as rows beside the
// window's.
//
// A stream cannot take a row back, and must not repeat a hung thread each second. So it writes each wait
// once, as a marker: a row with the label kMarkerLabel, the wait's start, and the number of threads as its
// value. When the wait is over, the same row with the negative value cancels it. A reader that does not know
// markers sees a nanosecond for each waiting thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "profile/pprof/pprof_writer.h"
#include "profile/profile.h"

namespace wick {

inline constexpr std::string_view kMarkerLabel = "wick:open";  // No label in the config can have a colon.

// Of one thread, or of a crowd that waits in one place.
struct OpenRow {
  Sample row;                    // Its stretch ends where it was last seen.
  LabelSetId marker_labels = 0;  // The row's, and kMarkerLabel.
  std::string_view column;
  int64_t amount = 0;
  int64_t threads = 1;
};

struct OpenRows {
  std::shared_ptr<const Profile> names;  // Has their stacks and label sets. It only grows.
  std::vector<OpenRow> waits;
};

// With the open waits as further rows.
Profile with_open_waits(Profile profile, const OpenRows& open);

// As encode_pprof, but it packs quickly rather than well.
std::string encode_quickly(const Profile& profile);

class MarkerWriter {
 public:
  // `file` writes `profile`.
  MarkerWriter(const Profile& profile, PprofWriter& file) : profile_(profile), file_(file) {}

  // A message that changes the file's markers into those of `open`. Empty if they are the same.
  std::string write(const OpenRows& open);

 private:
  using Marker = std::tuple<StackId, LabelSetId, WallTime, size_t>;  // The last is the column.
  using Markers = std::map<Marker, int64_t>;

  std::string change_to(Markers wanted);

  const Profile& profile_;
  PprofWriter& file_;
  std::shared_ptr<const Profile> names_;
  std::optional<PprofWriter> writer_;
  Markers written_;
};

// Turns the markers that still stand into waits that last until the profile's end, and removes the others.
// Where a part of the stream is missing a marker's end may be missing too, so then none is kept.
Profile resolve_markers(Profile profile, bool is_whole);

}  // namespace wick
