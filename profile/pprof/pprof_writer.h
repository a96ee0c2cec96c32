// Encodes a profile as protobuf messages that follow one another in one file. Each brings the names that the
// earlier ones lack.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace wick {

class PprofWriter {
 public:
  // Changes what the file says of itself, and not the profile.
  using Amend = std::function<void(Metadata&)>;

  // Between messages, `profile` may only grow.
  explicit PprofWriter(const Profile& profile, Amend amend = {});
  // Adds to the file of `first`, after its first message, rows whose stacks and labels are those of `names`.
  PprofWriter(const Profile& names, PprofWriter& first);
  ~PprofWriter();

  // A message with these of the profile's samples, less the values that are `written`.
  std::string write(std::vector<uint32_t> samples, std::span<const int64_t> written);

  // A message with nothing but these rows. `values` has a value for each of the file's columns, row by row.
  std::string write_rows(std::span<const Sample> rows, std::span<const int64_t> values);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wick
