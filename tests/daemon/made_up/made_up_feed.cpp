#include "tests/daemon/made_up/made_up_feed.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace wick::test {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kKernelText = 0xffffffffa1000000;
constexpr uint64_t kFunctionBytes = 0x100;

uint64_t address_of(size_t function) { return kKernelText + (function + 1) * kFunctionBytes; }

const std::vector<std::string>& kernel_functions() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> names = {
        "major",        "minor",          "schedule",       "futex_wait", "pipe_read",
        "do_nanosleep", "try_to_wake_up", "hrtimer_wakeup", "pipe_write", "asm_sysvec_apic_timer_interrupt"};
    for (int i = 0; i < 1000; ++i) names.push_back("f" + std::to_string(i));
    return names;
  }();
  return all;
}

uint32_t offset_in_program(void (*function)()) {
  auto place = reinterpret_cast<uintptr_t>(function);
  const auto in_first_object = [](dl_phdr_info* program, size_t, void* result) {
    uintptr_t& address = *static_cast<uintptr_t*>(result);
    const std::span segments(program->dlpi_phdr, program->dlpi_phnum);
    const auto code =
        std::ranges::find_if(segments, [](const Elf64_Phdr& s) { return (s.p_flags & PF_X) != 0; });
    address += code->p_offset - code->p_vaddr - program->dlpi_addr;
    return 1;
  };
  ::dl_iterate_phdr(in_first_object, &place);
  return place;
}

}  // namespace

Frames kernel_frames(const std::vector<std::string>& functions) {
  static const std::map<std::string, uint64_t> addresses = [] {
    std::map<std::string, uint64_t> all;
    for (const std::string& name : kernel_functions()) all.emplace(name, address_of(all.size()));
    return all;
  }();
  Frames frames;
  for (const std::string& name : functions) frames.push_back(addresses.at(name) + 8);
  return frames;
}

MadeUpFeed::MadeUpFeed(const EventLoop& loop) : loop_(loop) {
  std::string symbols = fmt::format("{:x} T _stext\n", kKernelText);
  size_t number = 0;
  for (const std::string& name : kernel_functions())
    symbols += fmt::format("{:x} T {}\n", address_of(number++), name);
  folder_.write("kallsyms", symbols + fmt::format("{:x} T _etext\n", address_of(number)));
}

uint64_t MadeUpFeed::unix_time(EventLoop::Clock::time_point time) {
  return time.time_since_epoch() / 1ns + control().wall_clock_offset;
}

uint32_t MadeUpFeed::second_at(EventLoop::Clock::time_point time) { return unix_time(time) / 1'000'000'000; }

wick_count_key MadeUpFeed::key(wick_kind kind, uint32_t tid) {
  return {.pid = 7,
          .tid = tid,
          .second = second_at(loop_.now()),
          .comm = "service",
          .thread = "worker",
          .kind = static_cast<__u16>(kind)};
}

uint64_t MadeUpFeed::stack(const Frames& frames, wick_end end) {
  const auto [known, is_new] = stack_ids_.try_emplace({frames, end}, ++last_stack_id_);
  if (!is_new) return known->second;
  wick_stack_record record{WICK_RECORD_STACK, epoch, known->second, static_cast<__u32>(frames.size()), end};
  std::ranges::copy(frames, record.frames);
  send(record);
  return record.id;
}

void MadeUpFeed::add_sample(const std::vector<std::string>& kernel_stack, std::chrono::nanoseconds period) {
  wick_count_key sample = key(WICK_KIND_CPU);
  sample.kernel_stack = stack(kernel_frames(kernel_stack));
  add(sample, {1, static_cast<__u64>(period.count())});
}

void MadeUpFeed::add_stall(const std::vector<std::string>& kernel_stack, std::chrono::nanoseconds length,
                           uint64_t place) {
  wick_count_key blocked = key(WICK_KIND_BLOCKED, 9);
  blocked.kernel_stack = stack(kernel_frames(kernel_stack));
  const uint64_t began = unix_time(loop_.now() - length);
  counts_.push_back({0,
                     blocked,
                     {.amount = static_cast<__u64>(length.count())},
                     {began, began, unix_time(loop_.now()), place}});
}

uint64_t MadeUpFeed::own_frame(void (*function)()) {
  if (!std::exchange(has_announced_program_, true)) {
    const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe");
    struct stat status{};
    ::stat("/proc/self/exe", &status);
    wick_file_record record{.type = WICK_RECORD_FILE,
                            .id = kOwnProgram,
                            .key = {status.st_ino, static_cast<__u64>(status.st_size), status.st_mtim.tv_sec,
                                    static_cast<__u32>(status.st_mtim.tv_nsec)},
                            .tid = static_cast<__u32>(::getpid()),
                            .uid = ::getuid(),
                            .gid = ::getgid(),
                            .path_is_whole = 1};
    for (std::filesystem::path rest = path; rest != "/"; rest = rest.parent_path())
      record.path_size += rest.filename().string().copy(record.path + record.path_size, NAME_MAX) + 1;
    send(record);
  }
  const wick_mapping whole_file{.file = kOwnProgram};
  return wick_frame(&whole_file, offset_in_program(function));
}

void MadeUpFeed::begin_wait(uint32_t tid, const std::vector<std::string>& kernel_stack) {
  open_waits[tid] = {kernel_frames(kernel_stack), loop_.now(), loop_.now()};
}

FeedBatch MadeUpFeed::take_counts(bool begin_new_epoch) {
  ++batches;
  if (begin_new_epoch) {
    ++epoch;
    stack_ids_.clear();
  }
  return {loop_.now(), epoch, std::exchange(counts_, {}), lost};
}

std::string MadeUpFeed::describe_open_waits(wick_scan) {
  std::string output;
  for (auto& [tid, wait] : open_waits) {
    if (wait.is_skipped || wait.is_crowded || std::exchange(wait.is_described, true)) continue;
    const wick_wait_record record{.type = WICK_SCAN_WAIT,
                                  .pid = 7,
                                  .tid = tid,
                                  .end = WICK_END_ROOT,
                                  .wait = static_cast<__u64>(wait.began.time_since_epoch().count()),
                                  .kernel_depth = wait.frames.size()};
    output.append(reinterpret_cast<const char*>(&record), sizeof(record));
    output.append(reinterpret_cast<const char*>(wait.frames.data()), wait.frames.size() * sizeof(uint64_t));
  }
  return output;
}

std::vector<wick_open_count_record> MadeUpFeed::report_open_waits(wick_scan purpose) {
  std::vector<wick_open_count_record> records;
  for (auto& [tid, wait] : open_waits) {
    if (wait.is_skipped) continue;
    const auto from = wait.credited_until;
    if (from == loop_.now()) continue;
    if (purpose == WICK_SCAN_CREDIT) wait.credited_until = loop_.now();
    wick_count_key blocked = key(WICK_KIND_BLOCKED, tid);
    blocked.second = second_at(from);
    blocked.flags = WICK_ONGOING | (wait.is_crowded ? WICK_THINNED : 0);
    records.push_back({WICK_SCAN_COUNT,
                       static_cast<__u64>(wait.began.time_since_epoch().count()),
                       static_cast<__u64>((loop_.now() - from).count()),
                       blocked,
                       {unix_time(wait.began), unix_time(from), unix_time(loop_.now()), kPlace}});
  }
  return records;
}

}  // namespace wick::test
