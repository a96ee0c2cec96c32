// What a server's queries have read lately, within a limit. Any thread may use it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace wick {

class ReadCache {
 public:
  explicit ReadCache(size_t most_bytes) : most_bytes_(most_bytes) {}

  // A key always goes with one type. Null unless it is ready.
  template <typename Value>
  std::shared_ptr<const Value> find(const std::string& key) {
    return std::static_pointer_cast<const Value>(find_any(key));
  }

  // Of several threads that ask for one key, the first calls `make` and the others wait for it. `bytes` is
  // about what the value takes. The entries that were not asked for the longest make room for it.
  template <typename Value>
  std::shared_ptr<const Value> get(const std::string& key, size_t bytes,
                                   const std::function<std::shared_ptr<const Value>()>& make) {
    return std::static_pointer_cast<const Value>(get_any(key, bytes, make));
  }

 private:
  using Any = std::shared_ptr<const void>;
  struct Entry {
    std::string key;
    size_t bytes = 0;
    std::shared_future<Any> value;
  };

  Any find_any(const std::string& key);
  Any get_any(const std::string& key, size_t bytes, const std::function<Any()>& make);
  std::shared_future<Any> touch(const std::string& key);

  size_t most_bytes_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // The latest first.
  absl::flat_hash_map<std::string, std::list<Entry>::iterator> places_;
  size_t bytes_ = 0;
};

}  // namespace wick
