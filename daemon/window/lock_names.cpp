#include "daemon/window/lock_names.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <bit>
#include <ranges>

#include "bpf/trace/shared.h"

namespace wick {

constexpr uint64_t kConditionOffset = 40;

struct LockNames::Kind {
  std::string_view name;
  uint64_t futex_offset;  // Where glibc has its futex words, to a multiple of 8.
  const char* functions;
};

namespace {

constexpr size_t kDeepestLockFrame = 4;

}  // namespace

// By where functions lie and not by their names, since sem_wait and others jump to code that has none.
const LockNames::Kind* LockNames::kind_at(const Stack& stack, uint64_t frame) {
  static constexpr auto kKinds = std::to_array<Kind>({
      {"mutex", 0, "pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_clocklock"},
      {"read_lock", 8, "pthread_rwlock_rdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock"},
      {"write_lock", 8, "pthread_rwlock_wrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock"},
      {"condition", kConditionOffset, "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait"},
      {"condition", 16, "pthread_cond_signal pthread_cond_broadcast"},
      {"semaphore", 0, "sem_wait sem_timedwait sem_clockwait"},
      {"barrier", 0, "pthread_barrier_wait"},
      {"", 0, "pthread_join pthread_timedjoin_np pthread_clockjoin_np"},
  });
  static const auto listed = [] {
    std::pair<std::vector<std::string>, std::vector<const Kind*>> names_and_kinds;
    for (const Kind& kind : kKinds) {
      for (const absl::string_view name : absl::StrSplit(kind.functions, ' ')) {
        names_and_kinds.first.emplace_back(name);
        names_and_kinds.second.push_back(&kind);
      }
    }
    return names_and_kinds;
  }();

  const auto file = std::ranges::find(stack.files, file_id_of(frame), &MappedFile::id);
  if (file == stack.files.end() || (*file)->jit_process()) return nullptr;
  const auto [known, is_new] = functions_.try_emplace(file_id_of(frame));
  if (is_new) known->second = symbols_.find_functions(**file, listed.first);
  for (const FunctionSites& function : known->second) {
    if (std::ranges::any_of(function.parts,
                            [frame](CodeRange part) { return part.holds(frame & UINT32_MAX); }))
      return listed.second[function.name];
  }
  return nullptr;
}

NamedLock LockNames::name(const Count& count) {
  static constexpr Kind kMutex{"mutex", 0, ""};
  static constexpr Kind kOther{"futex", 0, ""};
  const Kind* kind = nullptr;
  for (size_t i = 0;
       count.user && kind == nullptr && i < std::min(count.user->frames.size(), kDeepestLockFrame); ++i)
    kind = kind_at(*count.user, count.user->frames[i]);
  // As when a wait for a condition takes its mutex again, or malloc its own lock.
  const bool is_like_mutex = (count.key.flags & WICK_LIKE_A_MUTEX) != 0;
  if (is_like_mutex && (kind == nullptr || kind->futex_offset == kConditionOffset)) kind = &kMutex;
  if (kind == nullptr) kind = &kOther;

  const auto start_of = [kind](uint64_t word) {
    const uint64_t aligned = kind == &kOther || kind->name == "mutex" ? word : word / 8 * 8;
    return aligned - std::min(aligned, kind->futex_offset);
  };
  const auto futex = std::bit_cast<wick_futex>(count.key.other);
  if (count.lock_file) {
    const auto [known, is_new] = variables_.try_emplace({futex.file, futex.offset});
    if (is_new) known->second = symbols_.find_variable(count.lock_file, FileOffset{futex.offset});
    if (const Symbolized& variable = known->second; !variable.frames.empty()) {
      const uint64_t within = start_of(variable.address);
      return {kind->name, variable.frames[0].function + (within == 0 ? "" : fmt::format("+{:#x}", within))};
    }
  }
  return {kind->name, fmt::format("{:#x}", start_of(futex.address))};
}

}  // namespace wick
