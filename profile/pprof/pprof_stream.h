// A growing profile as gzip members, each with only what is new. Protobuf messages that follow one another
// merge, so the members so far are always one pprof profile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

struct OpenRows;

// How a growing profile stands, beyond what it says itself.
struct Revision {
  // How often rows that were there already have been added to, and where the latest of those changes began.
  struct Changes {
    uint64_t count = 0;
    size_t first_row = 0;
  };

  Revision(uint64_t its_number) : number(its_number) {}  // NOLINT(google-explicit-constructor)

  uint64_t number;                 // While it stays, the profile is the same object and only grows.
  std::optional<Changes> changes;  // Without them, an update compares every row.
  const OpenRows* open = nullptr;  // They are written as markers.
};

class PprofStream {
 public:
  // Changes what the stream says of itself, and not the profile.
  using Amend = std::function<void(Metadata&)>;

  // The first member replaces the file, and a later one is added to it.
  using Write = std::function<Result<>(const std::string& member, bool is_first)>;

  explicit PprofStream(Amend amend = {});
  ~PprofStream();

  // The stream begins anew with another revision number, after a failure, and where a column is added: every
  // sample has each.
  Result<> update(const Profile& profile, const Revision& revision, const Write& write);
  void begin_anew();

 private:
  struct State;
  Amend amend_;
  uint64_t revision_ = 0;
  std::unique_ptr<State> state_;
};

}  // namespace wick
