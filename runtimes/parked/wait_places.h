// The place of a wait: its kind, and the functions that led to it. A place has no addresses or ids, so it is
// the same in every profile.
#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "profile/profile.h"
#include "runtimes/parked/frame_signs.h"

namespace wick {

// From the least to the most likely way to wait for work. The first and the last are certain.
enum class WaitKind : uint8_t {
  kBusy,
  kEnd,  // For a child process or another thread.
  kSleep,
  kEvent,  // In poll, a read, a condition variable and the like.
  kLoop,   // In epoll or io_uring.
  kIdle,
};

// A read waits for work or for an answer, and its frames do not say which.
enum class Read : uint8_t { kNone, kLocal, kTcp };

struct WaitPlace {
  uint64_t key = 0;  // 0 where there is nothing to learn.
  WaitKind kind = WaitKind::kBusy;
  Read read = Read::kNone;
  bool accepts = false;  // It waits for a connection.
  // Hashes of the program's own functions, from the thread's first on. Empty if some of them are unknown.
  std::vector<uint64_t> callers;

  [[nodiscard]] uint64_t entry() const { return callers.empty() ? 0 : callers.front(); }
};

// What a row's labels say about its place.
struct WaitLabels {
  std::string_view wait;
  std::string_view exe;
  bool is_whole = true;
};

// Looks at each function and stack of a profile once, when a row first needs it.
class WaitPlaces {
 public:
  explicit WaitPlaces(const Profile& profile);

  // Valid for as long as this object.
  const WaitPlace& of(StackId stack, const WaitLabels& labels);

 private:
  enum class Module : uint8_t { kProgram, kKernel, kLibc, kScript, kGenerated };

  struct Frame {
    uint64_t hash = 0;
    FrameSign sign = FrameSign::kNone;
    Module module = Module::kProgram;
    bool has_name = false;
    bool is_in_server = false;
  };

  static Module module_of(std::string_view path);
  static std::vector<uint64_t> callers_in(std::vector<Frame> frames);
  std::vector<Frame> frames_of(StackId stack);
  [[nodiscard]] bool is_in_nameless_libc(StackId stack) const;
  WaitPlace describe(StackId stack, const WaitLabels& labels);

  const Profile& profile_;
  std::vector<Module> modules_;  // By mapping.
  std::vector<bool> is_server_;  // By mapping.
  std::vector<bool> has_names_;  // By mapping: whether any of its locations has a name.
  std::vector<std::optional<Frame>> functions_;
  absl::node_hash_map<std::tuple<StackId, std::string_view, bool, bool, bool>, WaitPlace> places_;
};

}  // namespace wick
