#include "analysis/query/read_cache.h"

namespace wick {

std::shared_future<ReadCache::Any> ReadCache::touch(const std::string& key) {
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->value;
}

ReadCache::Any ReadCache::find_any(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const std::shared_future<Any> value = touch(key);
  const bool is_ready = value.valid() && value.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  return is_ready ? value.get() : nullptr;
}

ReadCache::Any ReadCache::get_any(const std::string& key, size_t bytes, const std::function<Any()>& make) {
  if (bytes > most_bytes_) return make();
  std::unique_lock lock(mutex_);
  if (const std::shared_future<Any> value = touch(key); value.valid()) {
    lock.unlock();
    return value.get();
  }
  for (bytes_ += bytes; bytes_ > most_bytes_; entries_.pop_back()) {
    bytes_ -= entries_.back().bytes;
    places_.erase(entries_.back().key);
  }
  std::promise<Any> promise;
  entries_.push_front({key, bytes, promise.get_future().share()});
  places_[key] = entries_.begin();
  lock.unlock();
  try {
    Any value = make();
    promise.set_value(value);
    return value;
  } catch (...) {
    promise.set_value(nullptr);
    throw;
  }
}

}  // namespace wick
