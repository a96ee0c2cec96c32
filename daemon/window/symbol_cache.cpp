#include "daemon/window/symbol_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "symbolizer/symbols/kernel_symbols.h"
#include "symbolizer/worker/kernel_generation.h"

namespace wick {
namespace {

template <typename Key>
std::vector<Key> unknown_among(std::span<const uint64_t> keys, const KnownSymbols& known) {
  std::vector<Key> unknown;
  for (const uint64_t key : keys) {
    if (known.find(key) == nullptr) unknown.push_back(Key{key});
  }
  return unknown;
}

}  // namespace

const KnownSymbols::Place* KnownSymbols::find(uint64_t key) const {
  const auto found = places_.find(key);
  return found == places_.end() ? nullptr : &found->second;
}

void KnownSymbols::add(uint64_t key, const Symbolized& symbolized) {
  Place place{symbolized.address, {}};
  place.frames.reserve(symbolized.frames.size());
  for (const SourceFrame& frame : symbolized.frames) {
    place.frames.push_back({intern(frame.function), intern(frame.system_name), intern(frame.file), frame.line,
                            frame.start_line});
  }
  bytes_ += 3 * sizeof(Place) + place.frames.size() * sizeof(Frame);
  places_[key] = std::move(place);
}

const std::string* KnownSymbols::intern(const std::string& text) {
  const auto [stored, is_new] = strings_.insert(text);
  if (is_new) bytes_ += 3 * sizeof(std::string) + text.size();
  return &*stored;
}

// The worker keeps the file open too, until tidy() finds that nothing else does.
template <typename Reader>
auto SymbolCache::read(const std::shared_ptr<const MappedFile>& file, const Reader& reader) {
  const std::shared_ptr<const OpenedFile> opened = file->opened();
  return file->read(opened, [&](const CodeFile& code) {
    InWorker& known = in_worker_[code.id];
    const std::shared_ptr<const OpenedFile> before = known.opened ? known.opened->lock() : opened;
    if (!before || before->identity() != opened->identity()) worker_.close(code.id);
    known = {file, opened};
    return reader(code);
  });
}

void SymbolCache::set_lines(bool has_lines) {
  files_.clear();
  worker_.use_dwarf(has_lines);
}

const KnownSymbols& SymbolCache::resolve(const std::shared_ptr<const MappedFile>& file,
                                         std::span<const uint64_t> offsets) {
  Cached& cached = files_[file->key()];
  cached.last_use = ++uses_;
  cached.symbols.may_recover = false;
  if (cached.reduced) {
    const auto is_reduced = [this](const CodeFile& code) -> Result<bool> {
      return worker_.is_reduced(code.id);
    };
    if (!file->read(is_reduced).value_or(true)) cached = {.last_use = cached.last_use};
  }
  const auto unknown = unknown_among<FileOffset>(offsets, cached.symbols);
  if (unknown.empty()) return cached.symbols;

  Result<FileSymbols> answer = read(file, [&](const CodeFile& code) {
    Result<FileSymbols> symbols = worker_.symbolize(code, unknown);
    cached.symbols.may_recover = worker_.may_recover();
    return symbols;
  });
  if (!answer) {
    cached.warned |= file->failed_to_open();  // Common for programs that live for a moment.
    note_failure(cached, file->path(), answer.error(), unknown.size());
    return cached.symbols;
  }
  if (answer->reduced && !std::exchange(cached.reduced, true)) {
    spdlog::info("no line numbers for {} for now: reading its debug information took too much memory or time",
                 printable(file->path()));
  }
  cached.symbols.build_id = std::move(answer->build_id);
  cached.symbols.segments = std::move(answer->segments);
  for (size_t i = 0; i < unknown.size(); ++i) cached.symbols.add(raw(unknown[i]), answer->symbols[i]);
  return cached.symbols;
}

const KnownSymbols& SymbolCache::resolve_kernel(std::span<const uint64_t> addresses) {
  const auto unknown = unknown_among<uint64_t>(addresses, kernel_.symbols);
  if (unknown.empty()) return kernel_.symbols;
  const uint64_t generation = read_kernel_generation();
  Result<std::vector<Symbolized>> answer = worker_.symbolize_kernel(unknown, generation);
  kernel_.symbols.may_recover = worker_.may_recover();
  if (answer) {
    if (worker_.names_the_running_kernel()) bpf_.correct(unknown, *answer);
    for (size_t i = 0; i < unknown.size(); ++i) kernel_.symbols.add(unknown[i], (*answer)[i]);
    if (!kernel_generation_ && !std::ranges::all_of(*answer, is_in_kernels_own_text))
      kernel_generation_ = generation;
  } else {
    note_failure(kernel_, "the kernel", answer.error(), unknown.size());
  }
  return kernel_.symbols;
}

Result<std::vector<Symbolized>> SymbolCache::resolve_jit(const std::shared_ptr<const CodeFile>& map,
                                                         std::span<const uint64_t> addresses,
                                                         std::string_view process) {
  in_worker_[map->id] = {map};
  Result<std::vector<Symbolized>> answer = worker_.symbolize_jit(*map, addresses);
  if (answer || answer.error().code == EAGAIN) return answer;
  note_failure(jit_, process, answer.error(), addresses.size());
  if (worker_.may_recover()) answer.error().code = EAGAIN;
  return answer;
}

Symbolized SymbolCache::find_variable(const std::shared_ptr<const MappedFile>& file, FileOffset offset) {
  const auto find = [&](const CodeFile& code) { return worker_.find_variable(code, offset); };
  return read(file, find).value_or(Symbolized());
}

std::vector<FunctionSites> SymbolCache::find_functions(const MappedFile& file,
                                                       const std::vector<std::string>& names) {
  const auto find = [&](const CodeFile& code) { return worker_.find_functions(code, names); };
  return file.read(find).value_or(std::vector<FunctionSites>());
}

void SymbolCache::note_failure(Cached& cached, std::string_view what, const Error& error, size_t addresses) {
  failures_ += addresses;
  if (std::exchange(cached.warned, true)) return;
  spdlog::warn("no function names for {}: {}", printable(what),
               Error{printable(error.message), printable(error.fix)}.text());
}

uint64_t SymbolCache::kernel_version() {
  if (!kernel_generation_ || (!bpf_.take_staleness() && *kernel_generation_ == read_kernel_generation()))
    return kernel_version_;
  kernel_generation_.reset();
  kernel_.symbols = {};
  return ++kernel_version_;
}

void SymbolCache::tidy() {
  for (auto& [id, known] : in_worker_) {
    if (!known.opened || !known.opened->expired()) continue;
    worker_.close(id);
    known.opened.reset();
  }
  std::erase_if(in_worker_, [this](const auto& item) {
    const bool gone = item.second.file.expired();
    if (gone) worker_.forget(item.first);
    return gone;
  });

  if (kernel_.symbols.bytes() > limit_ / 2) kernel_.symbols = {};
  size_t bytes = kernel_.symbols.bytes();
  for (const auto& [key, cached] : files_) bytes += cached.symbols.bytes();
  if (bytes <= limit_) return;
  std::map<uint64_t, wick_file_key> by_age;
  for (const auto& [key, cached] : files_) by_age[cached.last_use] = key;
  for (const auto& [last_use, key] : by_age) {
    if (bytes <= limit_ / 8 * 7) break;  // So that the next call need not sort them again.
    bytes -= files_.extract(key).mapped().symbols.bytes();
  }
}

}  // namespace wick
