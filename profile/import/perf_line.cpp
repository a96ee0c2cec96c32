#include "profile/import/perf_line.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "profile/import/lines.h"
#include "profile/names.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;

// A comm of 15 bytes has up to 8 words, and the fields before the event have fewer.
constexpr size_t kMostWords = 16;

// perf pads these fields, and puts a space before each.
constexpr ptrdiff_t kPeriodWidth = 11;
constexpr ptrdiff_t kAddressWidth = 17;

constexpr uint64_t kKernelStart = 0xffff'0000'0000'0000;
constexpr std::string_view kUnknown = "[unknown]";

// The words before the time or the event, which are read from the right, since a comm may be anything.
class LeadingWords {
 public:
  [[nodiscard]] bool is_full() const { return size_ == kMostWords; }
  void push(std::string_view word) { words_[size_++] = word; }
  void pop() { --size_; }
  // Empty past the first.
  [[nodiscard]] std::string_view last(size_t back = 0) const {
    return back < size_ ? words_[size_ - 1 - back] : std::string_view();
  }
  [[nodiscard]] std::string_view joined() const {
    return size_ == 0 ? std::string_view() : std::string_view(words_[0].begin(), last().end());
  }

 private:
  std::array<std::string_view, kMostWords> words_;
  size_t size_ = 0;
};

std::optional<int64_t> cpu_of(std::string_view word) {
  if (!word.starts_with('[') || !word.ends_with(']')) return std::nullopt;
  return decimal_of(word.substr(1, word.size() - 2));
}

// "12" or "10/12".
bool is_thread(std::string_view word) {
  const size_t slash = word.find('/');
  return decimal_of(word.substr(0, slash)) && (slash == kNone || decimal_of(word.substr(slash + 1)));
}

bool is_thread_or_cpu(std::string_view word) { return is_thread(word) || cpu_of(word); }

// What -F +tod and -F +misc add: "2026-01-02 15:04:05.5", and letters such as "U".
void skip_extras(LeadingWords& words) {
  if (std::ranges::count(words.last(), ':') == 2 && std::ranges::count(words.last(1), '-') == 2) {
    words.pop();
    words.pop();
  }
  if (words.last().find_first_not_of("KUHGgMESp") == kNone && is_thread_or_cpu(words.last(1))) words.pop();
}

void take_task(LeadingWords words, PerfHeading& heading) {
  skip_extras(words);
  if ((heading.cpu = cpu_of(words.last()))) words.pop();
  if (const std::string_view word = words.last(); is_thread(word)) {
    const size_t slash = word.find('/');
    if (slash != kNone) heading.pid = decimal_of(word.substr(0, slash));
    heading.tid = decimal_of(word.substr(slash + 1));
    words.pop();
  }
  heading.comm = words.joined();
}

PerfHeading heading_with_time(const LeadingWords& words, std::chrono::nanoseconds time,
                              std::string_view rest) {
  PerfHeading heading{.time = time, .rest = rest};
  take_task(words, heading);
  std::string_view word = take_word(rest);
  // Without an event, a number can also be the address of the frame.
  if (decimal_of(word) && (word.end() - heading.rest.begin() < kAddressWidth || rest.ends_with(':'))) {
    heading.period = decimal_of(word);
    heading.rest = rest;
    word = take_word(rest);
  }
  if (word.size() > 1 && word.ends_with(':') && !word.starts_with("PERF_RECORD_")) {
    heading.event = word.substr(0, word.size() - 1);
    heading.rest = rest;
  }
  return heading;
}

// In "worker 7 4711 cycles:", only the padding tells a thread's id from a period.
std::optional<PerfHeading> heading_without_time(LeadingWords words, std::string_view event,
                                                std::string_view rest) {
  PerfHeading heading{.event = event, .rest = rest};
  const std::string_view before = words.last(1);
  if (decimal_of(words.last()) && is_thread_or_cpu(before) &&
      (!decimal_of(before) || words.last().end() - before.end() >= kPeriodWidth)) {
    heading.period = decimal_of(words.last());
    words.pop();
  }
  take_task(words, heading);
  return heading.comm.empty() || event.empty() ? std::nullopt : std::optional(heading);
}

// Takes " (MODULE)" off the end. Both a symbol and a path may have brackets.
std::string_view take_module(std::string_view& text) {
  if (!text.ends_with(')')) return {};
  size_t start = text.rfind(" (/");
  if (start == kNone) {
    start = text.rfind(" (");
    if (start == kNone || text.find_first_of(" ,*&)", start + 2) != text.size() - 1) return {};
  }
  const std::string_view module = text.substr(start + 2, text.size() - start - 3);
  text = text.substr(0, start);
  return module;
}

// perf names the kernel by the file in which it found the symbols.
bool is_kernel(std::string_view module, uint64_t address) {
  const std::string_view name = module_name(module);
  return name.starts_with("vmlinux") || name.ends_with(".ko") || name.find(".ko.") != kNone ||
         is_kernel_module(module) || (address >= kKernelStart && name != kUnknown && name != "[vsyscall]");
}

}  // namespace

std::optional<std::chrono::nanoseconds> parse_perf_time(std::string_view word) {
  constexpr size_t kDigits = 9;
  const size_t point = word.find('.');
  if (point == kNone || word.size() - point - 1 > kDigits) return std::nullopt;
  const std::optional<int64_t> seconds = decimal_of(word.substr(0, point));
  std::optional<int64_t> fraction = decimal_of(word.substr(point + 1));
  if (!seconds || !fraction) return std::nullopt;
  for (size_t digits = word.size() - point - 1; digits < kDigits; ++digits) *fraction *= 10;
  return clock_time(*seconds, *fraction);
}

std::optional<PerfHeading> parse_perf_heading(std::string_view line) {
  std::optional<PerfHeading> timeless;
  LeadingWords words;
  for (std::string_view word; !words.is_full() && !(word = take_word(line)).empty(); words.push(word)) {
    if (!word.ends_with(':')) continue;
    const std::string_view field = word.substr(0, word.size() - 1);
    if (const auto time = parse_perf_time(field)) return heading_with_time(words, *time, line);
    // A comm such as "pool 1 io:" looks the same, so a time further on wins.
    if (!timeless && is_thread_or_cpu(words.last()) && !absl::ascii_isdigit(word.front()))
      timeless = heading_without_time(words, field, line);
  }
  return timeless;
}

std::optional<ImportedFrame> parse_perf_frame(std::string_view line) {
  const std::optional<uint64_t> address = hex_of(take_word(line));
  if (!address) return std::nullopt;
  ImportedFrame frame{.module = take_module(line), .address = *address};
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (const size_t plus = line.rfind("+0x"); plus != kNone && hex_of(line.substr(plus + 1)))
    line = line.substr(0, plus);
  if (line != kUnknown) frame.function = line;
  frame.is_inlined = frame.module == "inlined";
  if (frame.is_inlined || frame.module == kUnknown) frame.module = {};
  if (is_kernel(frame.module, frame.address)) frame.module = "[kernel]";
  return frame;
}

// The last padded address, since that of the data comes before that of the code.
std::string_view frame_in_heading(std::string_view rest) {
  std::string_view frame;
  if (std::string_view words = rest; hex_of(take_word(words)) && rest.ends_with(')')) frame = rest;
  while (!rest.empty()) {
    const std::string_view from_here = rest;
    const std::string_view word = take_word(rest);
    if (word.end() - from_here.begin() >= kAddressWidth && !word.starts_with("0x") && hex_of(word))
      frame = from_here;
  }
  return frame;
}

}  // namespace wick
