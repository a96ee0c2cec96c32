#include "profile/import/folded.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "profile/import/import_builder.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLongLine = 4096;
constexpr int64_t kMillion = 1'000'000;

constexpr const char* kSplitDifferential =
    "split it, then run `wick diff before after`:\n"
    "  sed -E 's/ [^ ]+$//' FILE >before; sed -E 's/ [^ ]+( [^ ]+)$/\\1/' FILE >after\n"
    "if the first number is the end of a name, put a tab before each weight";

struct Weight {
  int64_t whole = 0;
  int64_t millionths = 0;
  bool is_too_small = false;
};

// "12", "0.25" or "1.5e+06".
std::optional<Weight> weight_of(std::string_view word) {
  if (const std::optional<int64_t> whole = decimal_of(word)) return Weight{*whole};
  double number = 0;
  const auto [end, error] = absl::from_chars(word.begin(), word.end(), number);
  if (error != std::errc() || end != word.end() || word.find_first_of("xX") != kNone ||
      !(std::abs(number) < 0x1p63))
    return std::nullopt;
  Weight weight{static_cast<int64_t>(number), std::llround((number - std::trunc(number)) * kMillion)};
  weight.is_too_small = number != 0 && weight.whole == 0 && weight.millionths == 0;
  return weight;
}

struct FoldedLine {
  std::string_view stack;
  std::string_view last_word;
  std::optional<Weight> weight;
  bool has_tab = false;  // Before the last word.
};

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

FoldedLine split(std::string_view line) {
  const size_t blank = line.find_last_of(" \t");
  if (blank == kNone) return {.last_word = line};
  const std::string_view word = line.substr(blank + 1);
  return {without_blanks(line.substr(0, blank)), word, weight_of(word), line[blank] == '\t'};
}

// A frame's name can start with # too.
bool is_comment(std::string_view line, const FoldedLine& parts) {
  if (!line.starts_with('#')) return false;
  return !parts.weight || take_word(line).find_first_not_of('#') == kNone;
}

// In prose, a blank follows a semicolon.
bool has_path(std::string_view line) { return line.find(';') != kNone && line.find("; ") == kNone; }

// Whether a line without a weight was meant to have one, as in "main;f" or "main 1,500".
bool is_broken_stack(std::string_view line, const FoldedLine& parts) {
  return has_path(line) || (!parts.stack.empty() && absl::ascii_isdigit(parts.last_word.front()));
}

// FlameGraph's tools and async-profiler mark the kind of a frame, as in "read_[k]".
ImportedFrame frame_of(std::string_view name) {
  constexpr std::string_view kKinds = "kwij01";
  constexpr size_t kMarkSize = 4;
  if (name.empty()) return {.function = "[unknown]"};
  if (name.size() <= kMarkSize) return {.function = name};
  const std::string_view mark = name.substr(name.size() - kMarkSize);
  if (!mark.starts_with("_[") || !mark.ends_with(']') || kKinds.find(mark[2]) == kNone)
    return {.function = name};
  return {.function = name.substr(0, name.size() - kMarkSize), .module = mark[2] == 'k' ? "[kernel]" : ""};
}

class FoldedParser : public LineParser {
 public:
  explicit FoldedParser(size_t file_bytes)
      : builder_({{kWeightColumn, ""}, {"millionths", ""}}, file_bytes) {}

  Result<> take(std::string_view line) override {
    const FoldedLine parts = split(line);
    if (line.empty()) return {};
    if (is_comment(line, parts)) {
      // It may also be the stack of a thread whose name starts with "# ".
      if (parts.weight && has_path(line)) builder_.lose("stacks_in_comments");
      return {};
    }
    if (parts.weight) return add(parts);
    if (is_broken_stack(line, parts)) {
      return fail(fmt::format("a folded stack ends in {}, which is not a weight", quote(parts.last_word)),
                  "end each line with a space and a 64-bit number such as 1500 or 2.5");
    }
    ++unreadable_;
    builder_.lose(kUnreadableLines);
    return {};
  }

  Result<Profile> finish() override {
    if (unreadable_ > stacks_) {
      return fail(fmt::format("only {} of its {} lines are folded stacks", stacks_, stacks_ + unreadable_),
                  "if it is a folded file, take the other lines out");
    }
    if (with_two_weights_ != 0 && with_two_weights_ + only_numbers_ == stacks_)
      return fail("each line has two weights, as in a differential flame graph", kSplitDifferential);
    Profile profile = builder_.finish();
    const int64_t scale = has_fractions_ ? kMillion : 1;
    std::vector<int64_t> weights(profile.samples.size());
    __int128_t magnitude = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const __int128_t weight = __int128_t{profile.values_of(i)[0]} * scale + profile.values_of(i)[1];
      if ((magnitude += weight < 0 ? -weight : weight) > INT64_MAX)
        return fail("the weights are too large to have fractions", "round them to whole numbers");
      weights[i] = static_cast<int64_t>(weight);
      // What `diff` takes for one sample.
      profile.period = std::gcd(profile.period, weights[i]);
    }
    profile.values = std::move(weights);
    profile.period_type = {kWeightColumn, has_fractions_ ? "millionths" : ""};
    profile.columns = {profile.period_type};
    return profile;
  }

 private:
  Result<> add(const FoldedLine& line) {
    ++stacks_;
    if (!line.has_tab && split(line.stack).weight) ++with_two_weights_;
    if (!line.has_tab && weight_of(line.stack)) ++only_numbers_;
    has_fractions_ |= line.weight->millionths != 0;
    if (line.weight->is_too_small) builder_.lose("weights_under_a_millionth");

    std::string_view callers = line.stack;
    if (callers.ends_with(';')) callers.remove_suffix(1);
    while (!callers.empty()) {
      const size_t semicolon = callers.rfind(';');
      WICK_CHECK(builder_.add_frame(frame_of(callers.substr(semicolon + 1))));
      callers = callers.substr(0, semicolon == kNone ? 0 : semicolon);
    }
    return builder_.add_sample(std::array{line.weight->whole, line.weight->millionths});
  }

  ImportBuilder builder_;
  bool has_fractions_ = false;
  size_t unreadable_ = 0;
  size_t stacks_ = 0;
  size_t with_two_weights_ = 0;  // A single line cannot tell, since a name may end in a number.
  size_t only_numbers_ = 0;      // " 3 5" is the name 3, or the empty stack of a differential file.
};

}  // namespace

bool looks_folded(FirstLines lines) {
  size_t stacks = 0;
  size_t others = 0;
  for (const std::string_view& line : lines) {
    const FoldedLine parts = split(line);
    if (is_comment(line, parts)) continue;
    // A weight such as 1,500 is an error in a folded file, and a long line is cut before its weight.
    const bool may_be_cut = &line == &lines.back() && (stacks + others == 0 || line.size() > kLongLine);
    const bool is_path = line.find(';') != kNone && is_broken_stack(line, parts) &&
                         (may_be_cut || absl::ascii_isdigit(line.back()));
    ++(parts.weight || is_path ? stacks : others);
  }
  return stacks != 0 && stacks >= others;
}

std::unique_ptr<LineParser> folded_parser(size_t file_bytes) {
  return std::make_unique<FoldedParser>(file_bytes);
}

}  // namespace wick
