#include "daemon/stacks/thread_names.h"

#include <array>
#include <bit>

#include "base/text.h"
#include "runtimes/description.h"

namespace wick {
namespace {

constexpr int kMostIdleEpochs = 20;
constexpr size_t kMostNames = 32768;  // Further threads have the kernel's.

}  // namespace

void ThreadNames::add(const wick_code_record& record) {
  if (names_.size() >= kMostNames && !names_.contains(record.id)) return;
  const std::string name = printable(Description(Bytes(record.description, record.size)).characters());
  names_[record.id] = {std::make_shared<const std::string>(name)};
}

std::shared_ptr<const std::string> ThreadNames::use(const wick_count_key& key) {
  const auto words = std::bit_cast<std::array<__u64, 2>>(key.thread);
  const auto found = names_.find(wick_thread_id(key.pid, key.tid, words.data()));
  if (found == names_.end()) return nullptr;
  found->second.idle_epochs = 0;
  return found->second.name;
}

void ThreadNames::forget_unused() {
  const int limit = names_.size() > kMostNames / 2 ? 1 : kMostIdleEpochs;
  absl::erase_if(names_, [limit](auto& item) { return item.second.idle_epochs++ >= limit; });
}

}  // namespace wick
