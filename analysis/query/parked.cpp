#include "analysis/query/parked.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "analysis/query/names.h"
#include "profile/made_up_name.h"
#include "profile/schema.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// glibc's own symbols add prefixes such as __GI___ to a function's public name, and suffixes such as 64.
// Rust's newer mangling puts a method's type between < and >.
constexpr auto kParkingFunctions = std::to_array<const char*>({
    // C, and the kernel's side of accept and of waits for signals
    R"((__GI)?_*pthread_(cond_(timed|clock)?wait|(timed|clock)?join).*)",
    R"((__GI)?_*(new_)?sem_(timed|clock)?wait.*|_*(cnd_(timed)?wait|thrd_join))",
    R"((__GI)?_*(libc_)?(accept4?|pause|sigwait|sigwaitinfo|sigtimedwait|sigsuspend))",
    R"(inet_csk_accept|unix_accept|do_sigtimedwait|(__)?do_semtimedop)",
    // C++ and OpenMP
    R"(std::(\w+::)?(condition_variable(_any)?::_*wait|j?thread::join).*)",
    R"(std::(counting_semaphore<.*>::\w*acquire|__atomic_wait_address|__atomic_futex_unsigned_base::).*)",
    R"(absl::(\w+::)?(CondVar::Wait|Mutex::Await|Notification::Wait).*)",
    R"(gomp_barrier_wait_end|__kmp_fork_barrier)",
    // Go
    R"(runtime\.(notet?sleep\w*|stopm|stoplockedm|mPark))",
    // Rust
    R"(<?(std|parking_lot|tokio|crossbeam_utils)::.*(Condvar>?::wait|Parker>?::park).*)",
    R"(<?std::thread::(\w+::)?(park|Join(Inner|Handle).*::join).*|<?rayon_core::sleep::Sleep>?::sleep)",
    // The JVM
    R"(Unsafe_Park|JVM_MonitorWait|(os::)?(Parker|PlatformEvent)::park.*|(ObjectMonitor|Monitor)::wait.*)",
});

// Some of these are built on a parking function.
constexpr auto kLockingFunctions = std::to_array<const char*>({
    // C
    R"((__GI)?_*(pthread_(mutex|rwlock)_\w*lock|lll_lock_wait|mtx_(timed)?lock).*|futex_lock_pi)",
    // C++
    R"(std::(\w+::)?\w*mutex::(try_)?lock.*)",
    // Go
    R"(runtime\.lock2?)",
    // Rust
    R"(.*(Mutex|RwLock)>?::(\w+_contended|lock\w*_slow))",
    // The JVM
    R"(ObjectMonitor::(enter|EnterI|[rR]eenter).*|Mutex::lock.*|.*Reentrant(ReadWrite)?Lock.*[.:]lock.*)",
});

// With those that the runtimes add.
std::string any_of(std::span<const char* const> patterns, std::string_view Runtime::* more) {
  std::string all = absl::StrJoin(patterns, "|");
  for (const Runtime& runtime : runtimes()) {
    if (!(runtime.*more).empty()) all.append("|").append(runtime.*more);
  }
  return all;
}

bool is_nameless(const Profile& profile, const Location& location) {
  return location.lines.empty() ||
         has_made_up_name(profile, profile.functions[location.lines.back().function]);
}

}  // namespace

ParkedWaits::ParkedWaits(const Profile& profile)
    : profile_(profile),
      has_names_(profile.mappings.size()),
      functions_(profile.functions.size()),
      stacks_(profile.stacks.size()) {
  for (const Location& location : profile.locations) {
    if (!is_nameless(profile, location)) has_names_[location.mapping] = true;
  }
}

ParkedWaits::Sign ParkedWaits::judge_function(FunctionId id) {
  static const RE2 parking(any_of(kParkingFunctions, &Runtime::parking));
  static const RE2 locking(any_of(kLockingFunctions, &Runtime::locking));
  std::optional<Sign>& known = functions_[id];
  if (known) return *known;
  const Function& function = profile_.functions[id];
  const std::string& name = profile_.strings[function.name != 0 ? function.name : function.system_name];
  if (RE2::FullMatch(name, locking)) return known.emplace(Sign::kLocks);
  return known.emplace(RE2::FullMatch(name, parking) ? Sign::kParks : Sign::kNone);
}

ParkedWaits::StackSigns ParkedWaits::judge_stack(StackId id) {
  std::optional<StackSigns>& known = stacks_[id];
  if (known) return *known;
  StackSigns signs;
  // The frames from the system call up to the first caller outside libc.
  size_t libc_frames = 0;
  bool all_are_private = true;
  bool has_left_libc = false;
  for (const LocationId at : profile_.stacks[id]) {
    const Location& location = profile_.locations[at];
    for (const Line& line : location.lines) signs.sign = std::max(signs.sign, judge_function(line.function));
    const std::string module = module_name(profile_, location);
    if (module == "[kernel]") continue;
    signs.has_user_frames = true;
    has_left_libc |= !module.starts_with("libc.so");
    if (has_left_libc) continue;
    ++libc_frames;
    // Where not even the exported functions have names, a nameless frame could be any function.
    all_are_private &= is_nameless(profile_, location) && has_names_[location.mapping];
  }
  // pthread_join and sem_wait leave by a tail call, so without debug symbols they show as two or more frames
  // with no name. pthread_mutex_lock keeps its frame, and its tail call for robust mutexes leaves only one.
  signs.is_in_nameless_libc = libc_frames >= 2 && all_are_private && has_left_libc;
  return known.emplace(signs);
}

bool ParkedWaits::is_parked(const Sample& sample) {
  const Label* const label = find_label(profile_, sample.labels, kLabels.wait);
  const std::string_view wait = profile_.strings[label != nullptr ? label->text : 0];
  if (wait == "disk" || wait == "page_fault") return false;

  const StackSigns signs = judge_stack(sample.stack);
  if (!signs.has_user_frames && find_label(profile_, sample.labels, kLabels.exe) == nullptr)
    return wait != "lock";
  if (signs.sign == Sign::kLocks || wait == "pipe") return false;
  if (wait == "poll" || wait == "sleep" || wait == "child") return true;
  return signs.sign == Sign::kParks || (wait == "lock" && signs.is_in_nameless_libc);
}

}  // namespace wick
