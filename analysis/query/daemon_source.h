// A daemon's store and its open window, asked for over its socket, here or through ssh.
#pragma once

#include "analysis/query/source.h"
#include "control/daemon_link.h"
#include "profile/store/sources.h"

namespace wick {

// From the daemon's {name, start_ns, duration_ns, bytes}, and detail_seconds if it is there.
Result<StoredProfile> to_stored_profile(const nlohmann::json& fields);
Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list);

class DaemonSource : public ProfileSource {
 public:
  explicit DaemonSource(DaemonLink daemon);

  Result<std::vector<StoredProfile>> list() const override;
  Result<Listing> list_range(const TimeRange& range) const override;
  Result<std::string> read(const StoredProfile& file) const override;
  [[nodiscard]] std::vector<StoredSummary> list_summaries() const override;
  [[nodiscard]] Result<ReadSummary> open_summary(const std::string& name) const override;
  std::string path_of(const StoredProfile& file) const override { return file.name; }

  // The windows that a file holds.
  [[nodiscard]] Result<Sources> windows_of(const StoredProfile& file) const;

  // Any request that names a file. Like the two above, it can fail with kFileIsGone.
  [[nodiscard]] Result<ControlReply> ask_about(const StoredProfile& file, const char* request) const;

 private:
  DaemonLink daemon_;
};

}  // namespace wick
