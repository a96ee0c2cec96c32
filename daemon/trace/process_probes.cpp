#include "daemon/trace/process_probes.h"

#include <future>

#include "base/detached.h"
#include "bpf/skeleton.h"
#include "daemon/kernel/records.h"
#include "daemon/stacks/collector.h"
#include "daemon/trace/ptrace_hold.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWaitForTables = 2s;
constexpr auto kLongestWaitForProbes = 10s;

}  // namespace

ProcessProbes::ProcessProbes(EventLoop& loop, Collector& collector,
                             std::shared_ptr<const TracePrograms> programs, WorkerOptions worker,
                             std::function<void()> catch_up, Listener listener)
    : loop_(loop),
      collector_(collector),
      programs_(std::move(programs)),
      catch_up_(std::move(catch_up)),
      listener_(std::move(listener)),
      gate_(std::make_shared<LoopGate>(loop)),
      attacher_(programs_, std::move(worker)) {}

ProcessProbes::~ProcessProbes() {
  gate_->close();
  attacher_.cancel();
}

ProcessProbes::Files ProcessProbes::list_files(pid_t pid) {
  const std::string bytes = iterate(programs_->skeleton().progs.trace_list_code, pid).value_or("");
  catch_up_();
  Files files;
  std::string_view output = bytes;
  take<wick_process_record>(output);
  for (const wick_mapping& mapping : take_many<wick_mapping>(output)) {
    auto file = collector_.files().use(mapping.file);
    if (file && !file->jit_process() && mapping.file != WICK_VDSO_FILE) files.push_back(std::move(file));
  }
  return files;
}

// Returns whether all are settled.
bool ProcessProbes::request_tables(const Files& files) {
  return std::ranges::count(files, WICK_TABLE_MISSING, [this](const auto& file) {
           return collector_.files().table_of(file->id()).state;
         }) == 0;
}

void ProcessProbes::wait_for_tables(Files files, EventLoop::Clock::time_point deadline,
                                    std::function<void()> done) {
  if (request_tables(files) || EventLoop::Clock::now() > deadline) return done();
  loop_.after(1ms, gate_->guard([=, this, files = std::move(files), done = std::move(done)] {
    wait_for_tables(files, deadline, done);
  }));
}

void ProcessProbes::attach(pid_t pid, bool wants_tables, std::function<void()> done) {
  const Files files = list_files(pid);
  const auto [known, is_new] = attachments_.try_emplace(pid, ++last_attachment_);
  const Attachment attachment{pid, known->second};
  if (is_new && !programs_->choose(attachment)) {
    attachments_.erase(known);
    return done();
  }
  const Files awaited = wants_tables ? files : Files();
  request_tables(awaited);
  thread_.post([=, this, done = std::move(done)] {
    gate_->post([=, this, outcome = attacher_.attach(attachment, files)] {
      listener_(pid, outcome);
      if (outcome.has_new_holds) return attach(pid, wants_tables, done);
      wait_for_tables(awaited, EventLoop::Clock::now() + kLongestWaitForTables, done);
    });
  });
}

void ProcessProbes::remove(pid_t pid) {
  if (const auto gone = attachments_.extract(pid))
    thread_.post([this, number = gone.mapped()] { attacher_.remove(number); });
}

void ProcessProbes::hold(const wick_trace_record& record) {
  const auto tid = static_cast<pid_t>(record.tid);
  const auto wait_for_probes = [this, gate = gate_](pid_t pid) {
    auto probed = std::make_shared<std::promise<void>>();
    const std::future<void> future = probed->get_future();
    gate->post([this, pid, probed = std::move(probed), began = EventLoop::Clock::now()] {
      attach(pid, true, [this, probed, began] {
        held_ += EventLoop::Clock::now() - began;
        probed->set_value();
      });
    });
    future.wait_for(kLongestWaitForProbes);
  };
  const PtraceHold hold{static_cast<pid_t>(record.pid), tid, record.what == WICK_HELD_SPAWNING,
                        [programs = programs_, tid] { programs->release(tid); }, wait_for_probes};
  const bool has_started = run_detached([hold, programs = programs_] {
    // One that has gone on may be in a system call, which ptrace would interrupt.
    if (programs->is_held(hold.tid) && hold_until_probed(hold)) return;
    if (!hold.is_spawning) hold.attach_probes(hold.pid);
    hold.release();
  });
  if (has_started) return;
  hold.release();
  listener_(hold.pid, {.faults = {"a thread could not be started, so newly loaded code was not traced"}});
}

}  // namespace wick
