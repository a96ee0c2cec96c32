// A growing profile as gzip members, each with only what is new. Protobuf messages that follow one another
// merge, so the members so far are always one pprof profile.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class PprofStream {
 public:
  // Changes what the stream says of itself, and not the profile.
  using Amend = std::function<void(Metadata&)>;

  // The first member replaces the file, and a later one is added to it.
  using Write = std::function<Result<>(const std::string& member, bool is_first)>;

  explicit PprofStream(Amend amend = {});
  ~PprofStream();

  // Between calls with the same `revision`, `profile` is the same object and has only grown. Otherwise the
  // stream begins anew. So it does after a failure, and where a column is added: every sample has each.
  Result<> update(const Profile& profile, uint64_t revision, const Write& write);
  void begin_anew();

 private:
  struct State;
  Amend amend_;
  uint64_t revision_ = 0;
  std::unique_ptr<State> state_;
};

}  // namespace wick
