// CPU samples as Go's own profiler would have given them, which is what its compiler expects.
//
// The compiler learns only from the last two addresses of a stack. So the kernel's frames would hide the
// program's, and the wrapper `(*T).M`, through which an interface calls the method `T.M`, would make it
// specialise that call for the wrong type.
#pragma once

#include <map>
#include <string>

#include "profile/metric.h"
#include "profile/profile_builder.h"
#include "profile/schema.h"

namespace wick {

class GoCalls {
 public:
  Result<> add(const Profile& profile);

  // It has only the column `cpu`, and no labels or comments. Fails if that would be of no use to the
  // compiler.
  Result<Profile> finish() &&;

  // The CPU time of each Go program, by the name of its file.
  [[nodiscard]] const std::map<std::string, int64_t>& programs() const { return programs_; }
  // That of the stacks without any Go code.
  [[nodiscard]] int64_t left_out() const { return left_out_; }

 private:
  std::optional<LocationId> copy(const Profile& profile, const Location& location);

  Metric metric_{std::string(kColumns.cpu)};
  ProfileBuilder builder_{std::vector{kColumns.cpu.column()}};
  std::map<std::string, int64_t> programs_;
  int64_t left_out_ = 0;
  bool has_bare_names_ = false;  // Of Go's functions, without their files.
};

}  // namespace wick
