#include "profile/import/go_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "profile/import/go_labels.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kCountTitle = " profile: total ";
constexpr std::string_view kHeapRate = " @ heap/";
constexpr std::string_view kLabelsLine = "# labels: ";
constexpr const char* kFetchAgain = "fetch the profile again, or without debug=1";

enum class GoKind : uint8_t { kCount, kHeap, kContention };

std::optional<GoKind> kind_of(std::string_view title) {
  if (title == "--- contention:" || title == "--- mutex:") return GoKind::kContention;
  if (title.starts_with("heap profile: ") && title.find(kHeapRate) != kNone) return GoKind::kHeap;
  const size_t end = title.find(kCountTitle);
  if (end != kNone && end == title.find(' ') && decimal_of(title.substr(end + kCountTitle.size())))
    return GoKind::kCount;
  return std::nullopt;
}

bool is_frame(std::string_view line) { return take_word(line) == "#" && take_word(line).starts_with("0x"); }

// "#  0x4dd139  main.run+0x59  /src/main.go:46", or only the address.
ImportedFrame frame_of(std::string_view line) {
  take_word(line);
  ImportedFrame frame{.address = hex_of(take_word(line)).value_or(0)};
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const size_t offset = line.find("+0x");
  frame.function = line.substr(0, offset);
  if (offset == kNone) return frame;
  line.remove_prefix(offset);
  take_word(line);
  frame.file = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  frame.line = take_line_number(frame.file);
  return frame;
}

// Of "1: 64 [3: 192]" or "1500 2". Nothing unless there are `count`, and none is negative.
std::optional<std::vector<int64_t>> numbers_in(std::string_view text, size_t count) {
  std::vector<int64_t> numbers(count);
  const auto skip_marks = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t:[]"), text.size()));
  };
  for (int64_t& number : numbers) {
    skip_marks();
    if (!consume_number(text, number) || number < 0) return std::nullopt;
  }
  skip_marks();
  return text.empty() ? std::optional(numbers) : std::nullopt;
}

Result<int64_t> scaled(int64_t value, double factor, double divisor = 1) {
  const double result = static_cast<double>(value) * factor / divisor;
  if (result < 0x1p63) return static_cast<int64_t>(result);
  return fail("a value is too large once it is scaled", kFetchAgain);
}

class GoTextParser : public LineParser {
 public:
  explicit GoTextParser(size_t file_bytes) : builder_({}, file_bytes) {}

  Result<> take(std::string_view line) override {
    if (line.empty()) return end_record();
    if (!kind_) return take_title(line);
    if (line.starts_with('#')) return take_comment(line);
    WICK_CHECK(end_record());
    if (kind_of(line)) return fail("a second profile begins", "give each profile as a file of its own");
    if (kind_ == GoKind::kContention && line.find('=') != kNone) return take_setting(line);
    return begin_record(line);
  }

  Result<Profile> finish() override {
    if (!kind_) return fail("it is empty", kFetchAgain);
    WICK_CHECK(end_record());
    Profile profile = builder_.finish();
    // A download that was cut off ends between two records as often as not.
    int64_t missing = promised_;
    for (size_t i = 0; missing > 0 && i < profile.values.size(); ++i) missing -= profile.values[i];
    if (missing > 0) profile.metadata.lost["cut_off_stacks"] = missing;
    return profile;
  }

 private:
  Result<> take_title(std::string_view line) {
    constexpr size_t kLongestName = 128;
    if (!(kind_ = kind_of(line)))
      return fail("it does not start with the title of a Go profile", kFetchAgain);
    Profile& profile = builder_.profile();
    const std::optional<int64_t> last_number = decimal_of(line.substr(line.find_last_of(" /") + 1));
    profile.period = 1;
    if (kind_ == GoKind::kHeap) {
      if (last_number.value_or(-1) < 0) return fail("the heap profile has no sampling rate", kFetchAgain);
      profile.period = *last_number / 2;  // Go prints twice its rate.
      profile.period_type = {"space", std::string(kBytesUnit)};
      for (const ColumnSpec& column :
           {kColumns.alloc_objects, kColumns.alloc_space, kColumns.inuse_objects, kColumns.inuse_space})
        builder_.add_column(column.column());
    } else if (kind_ == GoKind::kContention) {
      profile.period_type = kColumns.contentions.column();
      builder_.add_column(profile.period_type);
      builder_.add_column(kColumns.delay.column());
    } else {
      const std::string_view name = take_word(line);
      if (name.size() > kLongestName) return past_limit(kLongestName, "bytes in the name of a profile");
      profile.period_type = {printable(name), std::string(kCountUnit)};
      builder_.add_column(profile.period_type);
      promised_ = *last_number;
    }
    return {};
  }

  Result<> take_setting(std::string_view line) {
    const std::optional<int64_t> value = decimal_of(line.substr(line.find('=') + 1));
    if (value.value_or(-1) >= 0 && line.starts_with("cycles/second=")) {
      cycles_per_nanosecond_ = static_cast<double>(*value) / 1e9;
    } else if (value.value_or(-1) >= 0 && line.starts_with("sampling period=")) {
      builder_.profile().period = std::max<int64_t>(*value, 1);  // 0 once sampling is switched off.
    } else {
      return fail(fmt::format("{} is not a setting of a Go profile", quote(line)), kFetchAgain);
    }
    return {};
  }

  // The others are the statistics at the end of a heap profile.
  Result<> take_comment(std::string_view line) {
    const bool has_labels = line.starts_with(kLabelsLine);
    if (!has_labels && !is_frame(line)) return {};
    if (values_.empty()) {
      builder_.lose(kUnreadableLines);
      return {};
    }
    if (has_labels) return add_go_labels(line, builder_);
    addresses_.clear();
    return builder_.add_frame(frame_of(line));
  }

  Result<> begin_record(std::string_view line) {
    const size_t sign = line.find('@');
    const auto numbers = numbers_in(line.substr(0, sign), builder_.profile().columns.size());
    if (sign == kNone || !numbers)
      return fail(fmt::format("{} is not a record of a Go profile", quote(line)), kFetchAgain);
    addresses_ = line.substr(sign + 1);
    const std::vector<int64_t>& given = *numbers;
    if (kind_ == GoKind::kContention) return add_delay(given[1], given[0]);
    if (kind_ == GoKind::kCount) {
      values_ = given;
      return {};
    }
    WICK_CHECK(add_objects(given[2], given[3]));
    return add_objects(given[0], given[1]);
  }

  // An object of `size` bytes is sampled with the chance 1 - exp(-size / rate).
  Result<> add_objects(int64_t objects, int64_t bytes) {
    if (objects == 0 && bytes != 0) return fail("a record has bytes but no objects", kFetchAgain);
    const auto rate = static_cast<double>(builder_.profile().period);
    const double size = static_cast<double>(bytes) / std::max(1.0, static_cast<double>(objects));
    const double factor = bytes == 0 ? 0 : rate <= 1 ? 1 : 1 / (1 - std::exp(-size / rate));
    values_.push_back(WICK_TRY(scaled(objects, factor)));
    values_.push_back(WICK_TRY(scaled(bytes, factor)));
    return {};
  }

  // Since 1.20, Go has applied a mutex profile's sampling period. The text does not say which Go wrote it.
  Result<> add_delay(int64_t contentions, int64_t cycles) {
    if (cycles_per_nanosecond_ == 0) return fail("cycles/second is missing before this record", kFetchAgain);
    values_.push_back(contentions);
    values_.push_back(WICK_TRY(scaled(cycles, 1, cycles_per_nanosecond_)));
    return {};
  }

  Result<> end_record() {
    if (values_.empty()) return {};
    for (std::string_view rest = addresses_; !rest.empty();) {
      const std::optional<uint64_t> address = hex_of(take_word(rest));
      if (!address) return fail("the record before this line has a word that is not an address", kFetchAgain);
      WICK_CHECK(builder_.add_frame({.address = *address}));
    }
    return builder_.add_sample(std::exchange(values_, {}));
  }

  ImportBuilder builder_;
  std::optional<GoKind> kind_;
  int64_t promised_ = 0;  // The total in the title of a profile of counts.
  double cycles_per_nanosecond_ = 0;
  std::vector<int64_t> values_;  // Empty between records.
  std::string addresses_;        // They stand in for frames that no comment names.
};

}  // namespace

bool looks_like_go_text(FirstLines lines) {
  if (lines.empty() || !kind_of(lines[0])) return false;
  const auto is_record = [](std::string_view line) { return line.find("@ 0x") != kNone; };
  return std::ranges::any_of(lines, is_frame) || std::ranges::none_of(lines, is_record);
}

std::unique_ptr<LineParser> go_text_parser(size_t file_bytes) {
  return std::make_unique<GoTextParser>(file_bytes);
}

}  // namespace wick
