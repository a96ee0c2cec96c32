// These bytes are the process's own. They are only searched for fixed words.
#include "runtimes/perf_map/jvm_options.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxTextBytes = 256 << 10;
constexpr size_t kPerfDataBytes = 32 << 10;  // HotSpot's default.
constexpr size_t kLongestCounterText = 1023;

// In the shared counters a text follows its name, and both end in a 0.
std::string counter_text(std::string_view perf_data, std::string name) {
  name += '\0';
  const size_t at = perf_data.find(name);
  if (at == kNowhere) return {};
  perf_data.remove_prefix(at + name.size());
  return std::string(perf_data.substr(0, perf_data.find('\0')));
}

// Whether they show every option, which they do not if more come from a file.
bool is_complete(std::string_view command, std::string_view environment) {
  using namespace std::string_view_literals;
  const auto has = [&](std::string_view word) {
    return command.find(word) != kNowhere || environment.find(word) != kNowhere;
  };
  const size_t variable = environment.find("JDK_JAVA_OPTIONS=");
  const std::string_view launcher_options =
      variable == kNowhere ? "" : environment.substr(variable, environment.find('\0', variable) - variable);
  return !command.empty() && std::max(command.size(), environment.size()) < kMaxTextBytes &&
         command.find("\0@"sv) == kNowhere && launcher_options.find('@') == kNowhere &&
         !has("-XX:VMOptionsFile") && !has("-XX:Flags") && !has("ReadVMOptionsFile");
}

}  // namespace

JvmOptions read_jvm_options(const ProcessFacts& jvm) {
  const std::string counters =
      jvm.perf_data == 0 ? "" : read_abandonably(jvm.thread + "/mem", kPerfDataBytes, jvm.perf_data);
  std::string options = counter_text(counters, "java.rt.vmArgs");
  const std::string capabilities = counter_text(counters, "sun.rt.jvmCapabilities");
  // A JVM that is still starting has not written them yet.
  bool has_all = counters.find("sun.rt.javaCommand") != kNowhere && options.size() < kLongestCounterText;
  if (!has_all) {
    const std::string command = read_abandonably(jvm.thread + "/cmdline", kMaxTextBytes);
    const std::string environment = read_abandonably(jvm.thread + "/environ", kMaxTextBytes);
    options += environment + command;
    has_all = jvm.is_java_command && is_complete(command, environment);
  }

  const size_t frame_pointer = options.rfind("PreserveFramePointer");
  const bool keeps_frame_pointer =
      frame_pointer != kNowhere && frame_pointer > 0 && options[frame_pointer - 1] == '+';
  const std::string version = counter_text(counters, "java.vm.specification.version");
  return {.lacks_frame_pointer = has_all && !keeps_frame_pointer,
          .accepts_attaching = capabilities.empty()
                                   ? has_all && options.find("+DisableAttachMechanism") == kNowhere
                                   : capabilities.starts_with('1'),
          .is_too_old = !version.empty() && std::strtol(version.c_str(), nullptr, 10) < 16};
}

}  // namespace wick
