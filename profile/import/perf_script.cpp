#include "profile/import/perf_script.h"

#include <algorithm>

#include "base/text.h"
#include "profile/import/perf_columns.h"
#include "profile/import/perf_line.h"
#include "profile/import/perf_mappings.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_comment(std::string_view line) { return line.starts_with('#') && take_word(line) == "#"; }

// What options such as --show-mmap-events print between the samples. Empty for any other line.
std::string_view record_in(std::string_view line) {
  return line.substr(std::min(line.find("PERF_RECORD_"), line.size()));
}

class PerfScriptParser : public LineParser {
 public:
  explicit PerfScriptParser(size_t file_bytes) : builder_({}, file_bytes) {}

  Result<> take(std::string_view line) override {
    if (line.empty()) return end_sample();
    if (!line.starts_with('\t')) {
      const std::optional<PerfHeading> heading = parse_perf_heading(line);
      // A thread's name may start with "# ".
      if (is_comment(line) && !(heading && heading->time && heading->tid)) return take_comment(line);
      if (const std::string_view record = record_in(line); !record.empty()) return take_record(record);
      if (heading) return begin_sample(*heading);
    }
    if (place_ == Place::kRecord && line.starts_with('\t')) return {};
    if (place_ == Place::kHeading || place_ == Place::kChain) {
      if (take_source_line(line)) return {};
      if (parse_perf_frame(line)) return take_frame(line);
    }
    builder_.lose(kUnreadableLines);
    return {};
  }

  Result<Profile> finish() override {
    WICK_CHECK(end_sample());
    Profile profile = builder_.finish();
    columns_.name_columns(profile);
    return profile;
  }

 private:
  enum class Place : uint8_t { kBetween, kRecord, kHeading, kChain };

  // From --header, as in "# hostname : web-1".
  Result<> take_comment(std::string_view line) {
    const size_t colon = line.find(": ");
    if (colon == kNone) return {};
    const std::string_view value = line.substr(colon + 2);
    Metadata& metadata = builder_.profile().metadata;
    if (line.starts_with("# hostname ")) metadata.host = printable(value);
    if (line.starts_with("# os release ")) metadata.kernel = printable(value);
    if (line.starts_with("# cpudesc ")) metadata.cpu_model = printable(value);
    if (line.starts_with("# reference time")) take_reference_time(value);
    return {};
  }

  // "DATE TIME = 1767366245.5 (TOD) = 3898.25 (monotonic)", from `perf record -k`.
  void take_reference_time(std::string_view text) {
    std::array<std::string_view, 7> words;
    for (std::string_view& word : words) word = take_word(text);
    const auto wall = parse_perf_time(words[3]);
    const auto own = parse_perf_time(words[6]);
    if (wall && own) builder_.set_clock_offset(*wall - *own);
  }

  // "PERF_RECORD_LOST lost 12" is the only one that bears on the totals.
  Result<> take_record(std::string_view record) {
    WICK_CHECK(end_sample());
    place_ = Place::kRecord;
    mappings_.take(record);
    if (!take_word(record).starts_with("PERF_RECORD_LOST")) return {};
    builder_.lose("perf_events",
                  std::max<int64_t>(1, decimal_of(record.substr(record.rfind(' ') + 1)).value_or(1)));
    return {};
  }

  Result<> begin_sample(const PerfHeading& heading) {
    WICK_CHECK(end_sample());
    place_ = Place::kHeading;
    values_ = WICK_TRY(columns_.values_of(heading.event, heading.period, builder_));
    time_ = heading.time;
    task_ = heading.pid.value_or(heading.tid.value_or(-1));
    frame_ = frame_in_heading(heading.rest);
    // perf has only the thread's name, which is usually that of its process too.
    WICK_CHECK(builder_.add_label(kLabels.comm, heading.comm));
    WICK_CHECK(builder_.add_label(kLabels.thread, heading.comm));
    if (heading.pid) builder_.add_label(kLabels.pid, *heading.pid);
    if (heading.tid) builder_.add_label(kLabels.tid, *heading.tid);
    if (heading.cpu) builder_.add_label("cpu", *heading.cpu);
    return {};
  }

  // A call chain replaces what looked like a frame in the heading.
  Result<> take_frame(std::string_view line) {
    if (place_ == Place::kChain) WICK_CHECK(end_frame());
    place_ = Place::kChain;
    frame_ = line;
    source_.clear();
    return {};
  }

  // -F +srcline prints "  main.c:12" below a frame, or "  libc.so.6[2724a]".
  bool take_source_line(std::string_view line) {
    if (frame_.empty() || !source_.empty() || !line.starts_with("  ") || line[2] == ' ') return false;
    if (std::string_view words = line; hex_of(take_word(words))) return false;
    source_ = line.substr(2);
    return true;
  }

  Result<> end_frame() {
    constexpr std::string_view kInlined = " (inlined)";
    std::optional<ImportedFrame> frame = parse_perf_frame(frame_);
    if (!frame) return {};
    std::string_view source = source_;
    if (source.ends_with(kInlined)) {
      source.remove_suffix(kInlined.size());
      frame->is_inlined = true;
    }
    if ((frame->line = take_line_number(source)) != 0) frame->file = source;
    if (place_ == Place::kHeading && frame->module != "[kernel]") {
      // An address in memory is kept only where it has to stand for a name.
      frame->address = mappings_.offset_of(task_, frame->module, frame->address)
                           .value_or(frame->function.empty() ? frame->address : 0);
    }
    return builder_.add_frame(*frame);
  }

  Result<> end_sample() {
    if (place_ == Place::kHeading || place_ == Place::kChain) {
      WICK_CHECK(end_frame());
      WICK_CHECK(builder_.add_sample(values_, time_));
    }
    place_ = Place::kBetween;
    source_.clear();
    return {};
  }

  ImportBuilder builder_;
  PerfColumns columns_;
  PerfMappings mappings_;
  int64_t task_ = -1;
  Place place_ = Place::kBetween;
  std::span<const int64_t> values_;
  std::optional<std::chrono::nanoseconds> time_;
  std::string frame_;  // It waits for its source line.
  std::string source_;
};

// A name in a folded stack can be anything, so a heading must have more than its colon.
bool is_sure_heading(std::string_view line, std::string_view next) {
  const std::optional<PerfHeading> heading = parse_perf_heading(line);
  if (!heading || is_comment(line)) return false;
  if (heading->time && (heading->tid || heading->cpu) && !heading->event.empty())
    return heading->comm.find(';') == kNone || heading->rest.empty();
  if (parse_perf_frame(next) && (next.starts_with('\t') || next.ends_with(')'))) return true;
  return !frame_in_heading(heading->rest).empty();
}

}  // namespace

bool looks_like_perf_script(FirstLines lines) {
  if (lines.size() > 1 && lines[0] == "# ========" && lines[1].starts_with("# captured on")) return true;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (is_sure_heading(lines[i], i + 1 < lines.size() ? lines[i + 1] : "")) return true;
  }
  return false;
}

bool looks_like_perf_frames(FirstLines lines) {
  const size_t frames = std::ranges::count_if(lines, [](std::string_view line) {
    const std::optional<ImportedFrame> frame = parse_perf_frame(frame_in_heading(line));
    return frame && (line.starts_with('\t') || frame->module.starts_with('/') || frame->module == "[kernel]");
  });
  return frames != 0 && frames * 2 >= lines.size();
}

std::unique_ptr<LineParser> perf_script_parser(size_t file_bytes) {
  return std::make_unique<PerfScriptParser>(file_bytes);
}

}  // namespace wick
