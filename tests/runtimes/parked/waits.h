// Made-up windows of one process, in which threads wait one after the other.
#pragma once

#include <gmock/gmock.h>

#include "runtimes/parked/wait_history.h"
#include "tests/profile/sketch.h"

namespace wick::test {

struct Place {
  std::string name;  // For real(). It travels as a label.
  std::string stack;
  std::string labels;

  [[nodiscard]] Place with(const std::string& more) const { return {name, stack, labels + " " + more}; }
};

// Each is named after the last of `callers`.
inline Place place(const std::string& callers, const std::string& leaf, const std::string& wait) {
  return {callers.substr(callers.find_last_of(";!") + 1), "libc.so.6!start_thread;" + callers + ";" + leaf,
          "wait=" + wait};
}
inline Place sleep_in(const std::string& callers) { return place(callers, "libc.so.6!nanosleep", "sleep"); }
inline Place poll_in(const std::string& callers) { return place(callers, "libc.so.6!poll", "poll"); }
inline Place epoll_in(const std::string& callers) { return place(callers, "[kernel]!ep_poll", "poll"); }
inline Place pipe_in(const std::string& callers) { return place(callers, "[kernel]!pipe_read", "pipe"); }
inline Place recv_in(const std::string& callers) { return place(callers, "[kernel]!tcp_recvmsg", "network"); }
inline Place accept_in(const std::string& callers) { return place(callers, "libc.so.6!accept", "network"); }
inline Place child_in(const std::string& callers) { return place(callers, "libc.so.6!wait4", "child"); }
inline Place condition_in(const std::string& callers) {
  return place(callers, "libc.so.6!pthread_cond_wait", "lock");
}

class Waits : public testing::Test {
 protected:
  static constexpr int kMain = 7;  // The process.
  static constexpr int kUnknown = 0;

  // A stall, or a sum if it is short or its thread is unknown.
  void wait(const Place& at, int64_t ms, int tid = kMain) {
    const bool is_stall = ms >= 50 && tid != kUnknown;
    add(at, ms, tid, is_stall ? stall(ms) : fmt::format("time={}", now_ms_ / 1000));
  }

  // The part of a wait that lasts to the end of the window. `began_ms` is for one from an earlier window.
  void hang(const Place& at, int tid = kMain, int64_t began_ms = 0) {
    add(at, 60'000, tid,
        stall(60'000) + " ongoing=yes" + (began_ms != 0 ? fmt::format(" began_us={}000", began_ms) : ""));
  }

  void overrun(int64_t ms) {
    sketch_.add(
        "main;compute", {0, ms * 1'000'000},
        fmt::format("place=compute pid=7 tid=7 thread=app-7 stall=running ms={}-{}", now_ms_, now_ms_ + ms));
    now_ms_ += ms;
  }

  // Ends the window, and returns the places of its rows that are not parked.
  std::set<std::string> real() {
    const Profile profile = std::exchange(sketch_, Sketch({"blocked", "overrun"})).profile();
    const std::vector<bool> parked = history_.judge(profile);
    std::set<std::string> names;
    for (size_t i = 0; i < parked.size(); ++i) {
      for (const Label& label : profile.label_sets[profile.samples[i].labels]) {
        if (!parked[i] && profile.strings[label.key] == "place") names.insert(profile.strings[label.text]);
      }
    }
    return names;
  }

  WaitHistory history_;
  int64_t now_ms_ = 1'000'000;

 private:
  [[nodiscard]] std::string stall(int64_t ms) const {
    return fmt::format("stall=blocked ms={}-{}", now_ms_, now_ms_ + ms);
  }

  void add(const Place& at, int64_t ms, int tid, const std::string& times) {
    const std::string thread = tid != kUnknown ? fmt::format("tid={} thread=app-{}", tid, tid) : "";
    sketch_.add(at.stack, {ms * 1'000'000, 0},
                fmt::format("place={} pid=7 {} {} {}", at.name, thread, at.labels, times));
    now_ms_ += ms;
  }

  Sketch sketch_{{"blocked", "overrun"}};
};

}  // namespace wick::test
