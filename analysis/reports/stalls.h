// Single stalls in time order, over any number of profiles.
//
// Only the longest are kept, so memory does not grow with the range.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/reports/report.h"
#include "analysis/reports/stalls_joiner.h"
#include "analysis/reports/stalls_stack.h"

namespace wick {

inline constexpr size_t kMostStalls = 20'000;

struct StallChoice {
  std::chrono::nanoseconds min{};
  std::optional<StallKind> kind;
  bool has_parked = false;
  size_t limit = kMostStalls;
  std::function<bool(TimeSpan)> is_wanted;  // If there is one.
  FrameLevel frames = FrameLevel::kAll;
};

// From what is typed. An empty `min` or `kind` chooses any, and a `limit` of 0 is kMostStalls.
Result<StallChoice> parse_stall_choice(const std::string& min, const std::string& kind, bool has_parked,
                                       int64_t limit);

// Each is empty or 0 where the stall has no such label.
struct StallContext {
  std::string comm;
  std::string thread;
  std::string wait;
  std::string file;
  std::string peer;
  std::string preempted_by;
  std::string waker;
  int64_t waker_pid = 0;
  int64_t waker_tid = 0;
  int64_t holder_tid = 0;
  bool peer_is_server = false;
  std::string unit;  // Or the container.
};

StallContext stall_context(const Profile& profile, LabelSetId labels);

struct Stall {
  TimeSpan span;  // All that is known of it, even outside the range.
  StallKind kind = StallKind::kBlocked;
  StallEnd end = StallEnd::kSeen;
  Pause pause = Pause::kNone;
  bool is_parked = false;
  std::string host;  // Where several were read.
  int64_t pid = 0;
  int64_t tid = 0;
  StallContext context;
  std::shared_ptr<const StallStack> stack;
};

struct StallTable {
  std::string metric = "stalls";
  std::string unit;
  Summary summary;  // `records` counts the chosen stalls before the limit, and `total` adds their lengths.
  std::vector<Stall> stalls;
  size_t parked_left_out = 0;
  std::chrono::nanoseconds stall_length{};  // The largest that was in force. 0 if none was recorded.
  std::vector<std::string> notes;           // What the profiles cannot show, in sentences.
  std::shared_ptr<const NameTable> names;   // Of the frames.
};

class Stalls {
 public:
  static constexpr bool kNeedsAllFrames = true;

  explicit Stalls(const StallChoice& choice) : choice_(choice), stacks_(choice.frames) {}

  [[nodiscard]] std::optional<Needs> needs();

  // The profile must still have its parked waits.
  Result<> add(const Profile& profile);

  [[nodiscard]] StallTable table() const;

 private:
  struct Facts {
    std::shared_ptr<const StallContext> context;
    std::shared_ptr<const StallStack> stack;
    bool has_whole_stack = false;
    Pause pause = Pause::kNone;
  };
  using Joined = StallJoiner<Facts>::Joined;

  struct Chosen {
    std::vector<Joined> longest;  // A heap with the shortest on top.
    size_t parked = 0;
    int64_t count = 0;
    int64_t total = 0;
    int64_t whole = 0;
  };

  void choose(const Joined& stall, Chosen& chosen) const;
  void note_rates(const Profile& profile);
  [[nodiscard]] std::vector<std::string> notes() const;

  StallChoice choice_;
  StallStacks stacks_;
  StallJoiner<Facts> joiner_;
  Chosen chosen_;
  Summary summary_;
  std::chrono::nanoseconds stall_length_{};
  size_t without_waits_ = 0;  // Profiles, as are the next two.
  size_t from_before_stalls_ = 0;
  size_t from_other_tools_ = 0;
};

// The query's metric and its `no_parked` do not count, and its `frames` are the choice's.
Result<Report<StallTable>> read_stalls(Input input, StallChoice choice);

// The fields `frames`, `sources` and `own_frame`, as it is shown.
nlohmann::json stack_json(const StallStack& whole);

nlohmann::json stall_json(const Stall& stall);

// The header's fields, and `stalls`.
nlohmann::json stalls_json(const Report<StallTable>& report);

}  // namespace wick
