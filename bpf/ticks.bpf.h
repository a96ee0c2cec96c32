// What a tick of the sampling timer stands for, when some ticks never come and a hypervisor takes the CPU
// away.
#pragma once

#include "bpf/waits.bpf.h"

// The kernel learns of stolen time at its own tick, which is at most 10 ms away.
#define STEAL_REPORT_DELAY 20000000ULL

struct tick {
  __u64 skipped;   // Earlier ticks for which the kernel ran no program, though the CPU was ours.
  __u64 stolen;    // Ticks that stand for time in which the hypervisor ran something else.
  bool is_sample;  // Or else this tick is one of the stolen.
};

// The total for this CPU. The scheduler's own is fresher, but needs CONFIG_PARAVIRT_TIME_ACCOUNTING, which
// Debian's kernels lack. The one behind /proc/stat moves at the kernel's tick.
static __always_inline __u64 stolen_time(struct task_struct* task) {
  if (!bpf_core_field_exists(struct cfs_rq, rq)) return 0;
  if (bpf_core_field_exists(struct rq, prev_steal_time_rq)) return task->se.cfs_rq->rq->prev_steal_time_rq;
  if (bpf_core_field_exists(struct rq, prev_steal_time)) return task->se.cfs_rq->rq->prev_steal_time;
  return 0;
}

// Time that is stolen while no thread of ours runs must not claim the ticks of the next one that does, and
// ticks that go missing then are no loss. The mark is 1 too high, since on hardware the total stays 0.
static __always_inline void begin_ignoring_steal(struct task_struct* task) {
  struct wick_cpu* cpu = this_cpu();
  if (cpu) cpu->stolen_when_ignored = stolen_time(task) + 1;
}

// A sleeping virtual CPU can take milliseconds to wake. The kernel reports that as stolen only after the
// switch, but it is the `wake_delay` that the thread has already spent on the run queue. Only the total
// behind /proc/stat can have it by then, since it also moves at the end of a sleep without ticks.
static __always_inline void end_ignoring_steal(struct task_struct* task, __u64 wake_delay) {
  struct wick_cpu* cpu = this_cpu();
  if (!cpu || !cpu->stolen_when_ignored) return;
  const __u64 stolen = stolen_time(task);
  const __u64 reported = stolen + 1 - cpu->stolen_when_ignored;
  if (!bpf_core_field_exists(struct rq, prev_steal_time_rq))
    wake_delay -= reported < wake_delay ? reported : wake_delay;
  cpu->stolen_accounted += reported + wake_delay;
  if (cpu->stolen_accounted > stolen + STEAL_REPORT_DELAY)
    cpu->stolen_accounted = stolen + STEAL_REPORT_DELAY;
  cpu->stolen_when_ignored = 0;
}

// Moves the timer on to this tick, and returns how many before it never came.
static __always_inline __u64 advance_timer(struct wick_timer* timer, __u64 now) {
  __u64 missing = 0;
  const __u64 restarted = *(volatile __u64*)&timer->restarted;
  if (timer->restart_seen != restarted) {
    const __u64 last_tick = timer->next_tick - timer->period;
    if (timer->period && restarted > last_tick) {
      // Two restarts can follow one another with no tick in between.
      const __u64 periods = (restarted - last_tick) / timer->period;
      missing = periods > 1 ? periods - 1 : 0;
      timer->unweighed += restarted - last_tick - missing * timer->period;
    }
    timer->restart_seen = restarted;
    timer->period = *(volatile __u64*)&timer->new_period;
    timer->next_tick = restarted + timer->period;
  }
  // The timer keeps its phase however late a tick is. The promptest tick so far shows that phase best.
  if (now < timer->next_tick) timer->next_tick = now;
  const __u64 late = (now - timer->next_tick) / timer->period;
  timer->next_tick += (late + 1) * timer->period;
  return missing + late;
}

// Of the `missing` ticks, those that were due while our threads had the CPU.
static __always_inline __u64 missing_for_targets(__u64 missing, __u64 period, __u64 now) {
  const struct resume* resume = missing ? this_resume() : NULL;
  if (!resume) return missing;
  const __u64 due = (now - resume->others_left) / period;
  return missing < due ? missing : due;
}

static __always_inline struct tick judge_tick(struct wick_cpu* cpu, struct task_struct* task, __u64 now) {
  const __u64 stolen = stolen_time(task);
  const bool is_first = cpu->timer.period == 0;
  __u64 missing = advance_timer(&cpu->timer, now);
  const __u64 period = cpu->timer.period;
  // The kernel throttles a quick timer on a CPU that idles for long, since only its own tick resets the
  // count.
  if (cpu->was_idle && missing * period > STEAL_REPORT_DELAY) missing = 0;
  // Without the switch hook, only the ticks show when a CPU was idle.
  const bool is_idle = task->pid == 0;
  const bool sees_switches = control.threshold && control.sees_switches;
  if (!sees_switches) cpu->stolen_when_ignored = 0;
  if (is_first || (!sees_switches && (is_idle || cpu->was_idle))) {
    cpu->missing_ticks = 0;
    cpu->stolen_accounted = stolen;
    cpu->stolen_when_ignored = sees_switches && !thread_of(task) ? stolen + 1 : 0;
  }
  cpu->was_idle = is_idle;
  if (is_idle || cpu->stolen_when_ignored) return (struct tick){.is_sample = true};
  if (cpu->missing_ticks == 0) cpu->missing_since = now;
  cpu->missing_ticks += missing_for_targets(missing, period, now);

  // Stolen time explains missing ticks first. Many short thefts miss none, and then claim a tick that did
  // come.
  const __u64 unexplained = stolen > cpu->stolen_accounted ? (stolen - cpu->stolen_accounted) / period : 0;
  struct tick tick = {.is_sample = unexplained <= cpu->missing_ticks};
  tick.stolen = tick.is_sample ? unexplained : cpu->missing_ticks + 1;
  cpu->stolen_accounted += tick.stolen * period;
  cpu->missing_ticks = tick.is_sample ? cpu->missing_ticks - unexplained : 0;
  if (now - cpu->missing_since > STEAL_REPORT_DELAY) {
    tick.skipped = cpu->missing_ticks;
    cpu->missing_ticks = 0;
  }
  return tick;
}
