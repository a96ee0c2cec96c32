// The stretch of time that is being recorded, as a growing profile. Runs on the window's thread.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"
#include "profile/profile.h"

namespace wick {

struct WindowSettings {
  uint32_t frequency = 0;
  std::map<std::string, std::string> labels;
};

class Window {
 public:
  Window(Worker& worker, WallTime start, WindowSettings settings);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  // For the drains that follow.
  void change(WindowSettings settings);

  // Returns what was lost in adding it, which the profile records too.
  Losses add(const Drain& drain);

  [[nodiscard]] const Profile& profile() const;
  [[nodiscard]] WallTime end() const;
  [[nodiscard]] size_t memory_bytes() const;

  // Begins an empty window where this one ends.
  void begin_next();

 private:
  struct Contents;

  void begin(WallTime start);
  LabelSetId labels_of(const Count& count);
  void record(const Losses& losses);

  SymbolCache symbols_;
  WindowSettings settings_;
  std::unique_ptr<Contents> contents_;
};

}  // namespace wick
