#include "runtimes/parked/frame_signs.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/for_re2.h"
#include "runtimes/parked/pause_signs.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using enum FrameSign;

struct Pattern {
  FrameSign sign;
  std::string_view names;
};

// glibc's own symbols add prefixes such as __GI___ to a function's public name, and suffixes such as 64.
// Rust's newer mangling puts a method's type between < and >.
constexpr auto kUserPatterns = std::to_array<Pattern>({
    // C
    {kStarts, R"(_start|(__GI)?_*(libc_start_\w+|clone3?|start_thread|thread_start)|g_thread_proxy)"},
    {kParks,
     R"((__GI)?_*(pthread_cond_(timed|clock)?wait.*|(new_)?sem_(timed|clock)?wait.*|cnd_(timed)?wait))"},
    {kJoins, R"((__GI)?_*(pthread_(timed|clock)?join.*|thrd_join))"},
    {kIdle, R"((__GI)?_*(libc_)?(accept4?|pause|sigwait|sigwaitinfo|sigtimedwait|sigsuspend))"},
    {kBusy, R"((__GI)?_*(pthread_(mutex|rwlock)_\w*lock|lll_lock_wait|mtx_(timed)?lock).*)"},
    // C++ and OpenMP
    {kStarts, R"(execute_native_thread_routine|std::(thread::_(State_impl|Invoker)|__invoke).*)"},
    {kParks, R"(std::(\w+::)?condition_variable(_any)?::_*wait.*)"},
    {kParks,
     R"(std::(counting_semaphore<.*>::\w*acquire|__atomic_wait_address|__atomic_futex_unsigned_base::).*)"},
    {kParks, R"(absl::(\w+::)?(CondVar::Wait|Mutex::Await|Notification::Wait).*)"},
    {kJoins, R"(std::(\w+::)?j?thread::join.*)"},
    {kIdle, R"(gomp_barrier_wait_end|__kmp_fork_barrier)"},
    {kBusy, R"(std::(\w+::)?\w*mutex::(try_)?lock.*)"},
    // Go
    {kIdle, R"(runtime\.(notet?sleep\w*|stopm|stoplockedm|mPark|netpoll|sysmon))"},
    {kBusy, R"(runtime\.lock2?)"},
    // Rust
    {kStarts,
     R"(<?std::(sys\w*::.*(thread_start|__rust_begin_short_backtrace)|panic\w*::|thread::.*spawn).*)"},
    {kStarts, R"(.*FnOnce.*::call_once.*)"},
    {kParks, R"(<?(std|parking_lot|tokio|crossbeam_utils)::.*(Condvar>?::wait|Parker>?::park).*)"},
    {kParks, R"(<?std::thread::(\w+::)?park.*)"},
    {kJoins, R"(<?std::thread::(\w+::)?Join(Inner|Handle).*::join.*)"},
    {kIdle, R"(<?rayon_core::sleep::Sleep>?::sleep|<?tokio::runtime::.*::Context>?::park\w*)"},
    {kBusy, R"(.*(Mutex|RwLock)>?::(\w+_contended|lock\w*_slow))"},
    // The JVM
    {kParks, R"(Unsafe_Park|JVM_MonitorWait|(os::)?(Parker|PlatformEvent)::park.*|ObjectMonitor::wait.*)"},
    {kParks, R"(.*java[./]util[./]concurrent[./].*[.:](take|await|park)\w*(\(.*)?)"},
    {kHides, R"(Interpreter)"},
    {kJoins, R"(Monitor::wait.*)"},
    {kIdle, R"((ConcurrentGCThread|GangWorker|(Worker|VM|Watcher)Thread)::run|os::signal_wait)"},
    {kSleeps, R"(JVM_Sleep\w*)"},
    {kIdle, R"(.*(ThreadPoolExecutor[.:]+getTask|ForkJoinPool[.:]+awaitWork).*)"},
    {kIdle, R"(org\.eclipse\.jetty\.util\.thread\..*\.(idleJobPoll|reservedWait|waitForTask))"},
    {kBusy, R"(.*\.HttpServlet\.service|java\.util\.concurrent\.(FutureTask|CompletableFuture)\.(get|join))"},
    {kBusy,
     R"(ObjectMonitor::(enter|EnterI|[rR]eenter).*|Mutex::lock.*|.*Reentrant(ReadWrite)?Lock.*[.:]lock.*)"},
    // Node.js
    {kHides, R"(Builtins_InterpreterEntryTrampoline)"},
    {kBusy, R"(node::(InternalMakeCallback|MakeCallback|SyncProcessRunner::Run))"},
    // PostgreSQL, whose background processes pace themselves, and its client library
    {kIdle, R"(CheckpointWriteDelay|vacuum_delay_point)"},
    {kBusy, R"(ProcSleep|LWLockAcquire\w*|PQ(exec\w*|getResult))"},
});

constexpr auto kKernelPatterns = std::to_array<Pattern>({
    {kParks, R"((__)?do_semtimedop|do_msgrcv|do_mq_timedreceive|__skb_wait_for_more_packets)"},
    {kParks, R"((n_tty|inotify|fanotify|eventfd|signalfd|devkmsg)_read\w*|do_syslog|fuse_dev_do_read)"},
    {kPolls, R"(ep_poll|do_epoll_wait|io_cqring_wait)"},
    {kStream, R"(tcp_recvmsg\w*)"},
    {kIdle, R"(inet_csk_accept|unix_accept|do_sigtimedwait|kvm_vcpu_block)"},
    {kBusy, R"(futex_lock_pi|(anon_)?pipe_write|\w+_(sendmsg|connect)|rpc_wait\w+)"},
});

class Signs {
 public:
  explicit Signs(std::span<const Pattern> patterns) {
    for (const Pattern& pattern : patterns) {
      if (!pattern.names.empty() && set_.Add(for_re2(pattern.names), nullptr) >= 0)
        signs_.push_back(pattern.sign);
    }
    set_.Compile();
  }

  [[nodiscard]] FrameSign of(std::string_view name) const {
    std::vector<int> matches;
    set_.Match(for_re2(name), &matches);
    FrameSign sign = kNone;
    for (const int match : matches) sign = std::max(sign, signs_[match]);
    return sign;
  }

 private:
  RE2::Set set_{RE2::Options(RE2::Latin1), RE2::ANCHOR_BOTH};
  std::vector<FrameSign> signs_;
};

std::vector<Pattern> all_user_patterns() {
  std::vector<Pattern> all(kUserPatterns.begin(), kUserPatterns.end());
  for (const Runtime& runtime : runtimes()) {
    all.insert(all.end(), {{kStarts, runtime.starting},
                           {kJoins, runtime.joining},
                           {kParks, runtime.parking},
                           {kSleeps, runtime.sleeping},
                           {kIdle, runtime.idle},
                           {kBusy, runtime.busy}});
  }
  return all;
}

}  // namespace

FrameSign sign_of_user_function(std::string_view name) {
  static const Signs signs(all_user_patterns());
  const bool is_pause = (pause_signs_of(name) & (kCollects | kAsksToStop | kOperates | kStopped)) != 0;
  return is_pause ? kBusy : signs.of(name);
}

FrameSign sign_of_kernel_function(std::string_view name) {
  static const Signs signs(kKernelPatterns);
  return signs.of(name.substr(0, name.find('.')));  // The compiler adds endings such as .isra.0.
}

bool is_script_server(std::string_view file_name) {
  static const Signs signs([] {
    std::vector<Pattern> all;
    for (const Runtime& runtime : runtimes()) all.push_back({kBusy, runtime.servers});
    return all;
  }());
  return signs.of(file_name) != kNone;
}

bool is_shell(std::string_view file_name) {
  constexpr auto kShells =
      std::to_array<std::string_view>({"sh", "ash", "bash", "dash", "ksh", "zsh", "fish"});
  return std::ranges::count(kShells, file_name) > 0;
}

}  // namespace wick
