// A growing profile as gzip members, each with only what is new. Protobuf messages that follow one another
// merge, so the members so far are always one pprof profile.
#pragma once

#include <memory>
#include <string>

#include "profile/profile.h"

namespace wick {

class PprofStream {
 public:
  explicit PprofStream(const Profile& profile);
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
