// The files of code that profiles name, with what is needed to recognise each one.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "profile/profile.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

inline constexpr std::string_view kKernelModulePath = "[kernel]";

struct CodeModule {
  std::string path;
  std::string build_id;
  std::string kernel_release;  // Only of the kernel.
  uint64_t kernel_start = 0;   // Its offsets count from this address.
  // Where there is no build id: what the profile says of some offsets, which a file must agree with.
  std::map<uint64_t, SourceFrame> recorded_frames;

  [[nodiscard]] std::string name() const {
    return path.empty() ? "[unknown]" : path.substr(path.rfind('/') + 1);
  }
};

// The innermost inlined call first. A line whose function has no name is left out.
std::vector<SourceFrame> frames_of(const Profile& profile, const Location& location);

class ModuleTable {
 public:
  // An index into modules().
  uint32_t add(const Profile& profile, const Location& location);

  [[nodiscard]] const std::vector<CodeModule>& modules() const { return modules_; }

 private:
  std::vector<CodeModule> modules_;
  std::map<std::tuple<std::string, std::string, std::string>, uint32_t, std::less<>> ids_;
};

}  // namespace wick
