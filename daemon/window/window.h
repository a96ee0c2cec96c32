// The stretch of time that is being recorded, as a growing profile. Runs on the window's thread.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"
#include "profile/profile.h"

namespace wick {

struct WindowSettings {
  uint32_t frequency = 0;
  std::map<std::string, std::string> labels;
  bool has_waits = false;
  std::vector<std::string> counters;  // Columns, in the kernel side's order.
  std::vector<std::string> events;
};

class Window {
 public:
  // Begins now.
  Window(Worker& worker, WindowSettings settings);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  // For the drains that follow.
  void change(WindowSettings settings);

  // Returns what was lost in adding it, which the profile records too.
  Losses add(const Drain& drain);

  [[nodiscard]] const Profile& profile() const;
  [[nodiscard]] WallTime end() const { return end_; }
  [[nodiscard]] size_t memory_bytes() const;

  // Begins an empty window where this one ends.
  void begin_next();

 private:
  struct Contents;

  void record(const Losses& losses);

  SymbolCache symbols_;
  WindowSettings settings_;
  // The length comes from the steady clock, so that a step of the wall clock cannot make it negative.
  WallTime end_ = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point steady_end_ = std::chrono::steady_clock::now();
  std::unique_ptr<Contents> contents_;
};

}  // namespace wick
