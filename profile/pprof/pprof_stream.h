// A growing profile as gzip members, each with only what is new. Protobuf messages that follow one another
// merge, so the members so far are always one pprof profile.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "profile/profile.h"

namespace wick {

class PprofStream {
 public:
  // Changes what the stream says of itself, and not the profile.
  using Amend = std::function<void(Metadata&)>;

  explicit PprofStream(const Profile& profile, Amend amend = {});
  PprofStream(const PprofStream&) = delete;
  PprofStream& operator=(const PprofStream&) = delete;
  ~PprofStream();

  // Every sample has a value for each column, so a stream ends where a column is added.
  [[nodiscard]] bool can_go_on() const;

  std::string next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wick
