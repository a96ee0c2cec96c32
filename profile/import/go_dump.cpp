#include "profile/import/go_dump.h"

#include <algorithm>

#include "profile/import/go_labels.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kCreatedBy = "created by ";

// What is in the brackets of "goroutine 7 [chan receive, 5 minutes]:".
std::optional<std::string_view> status_in(std::string_view line) {
  if (!line.ends_with("]:") || take_word(line) != "goroutine" || !decimal_of(take_word(line)))
    return std::nullopt;
  const size_t start = line.find('[');
  if (start == kNone) return std::nullopt;
  return line.substr(start + 1, line.size() - start - 3);
}

class GoDumpParser : public LineParser {
 public:
  explicit GoDumpParser(size_t file_bytes) : builder_({{"goroutine", std::string(kCountUnit)}}, file_bytes) {
    builder_.profile().period_type = builder_.profile().columns[0];
    builder_.profile().period = 1;
  }

  Result<> take(std::string_view line) override {
    if (line.empty()) return end_goroutine();
    if (const std::optional<std::string_view> status = status_in(line)) return begin_goroutine(*status);
    const bool is_indented = line.starts_with('\t') || line.starts_with(' ');
    if (place_ != Place::kBetween && is_indented) return take_source(line);
    drop_call();
    if (place_ == Place::kStack && line.starts_with(kCreatedBy)) {
      place_ = Place::kAncestors;
      line.remove_prefix(kCreatedBy.size());
      return builder_.add_label("created_by", line.substr(0, line.find(" in goroutine ")));
    }
    if (place_ == Place::kStack && line.starts_with("...") && line.ends_with(" elided..."))
      return builder_.add_frame({.function = "[elided]"});
    const bool is_call = line.ends_with(')') && line.find('(') != kNone && line.rfind('(') != 0;
    if (place_ == Place::kStack && is_call) {
      call_ = line.substr(0, line.rfind('('));
    } else if (place_ != Place::kAncestors || !(is_call || line.starts_with(kCreatedBy) ||
                                                line.starts_with("[originating from goroutine "))) {
      builder_.lose(kUnreadableLines);
    }
    return {};
  }

  Result<Profile> finish() override {
    WICK_CHECK(end_goroutine());
    return builder_.finish();
  }

 private:
  // The stacks of the goroutines that started this one are not its own.
  enum class Place : uint8_t { kBetween, kStack, kAncestors };

  Result<> begin_goroutine(std::string_view status) {
    WICK_CHECK(end_goroutine());
    place_ = Place::kStack;
    const size_t labels = std::min(status.find(" labels:{"), status.size());
    WICK_CHECK(builder_.add_label("state", status.substr(0, std::min(labels, status.find(',')))));
    return add_go_labels(status.substr(labels), builder_);
  }

  // "/src/main.go:12 +0x1d", which a crash follows with registers.
  Result<> take_source(std::string_view line) {
    if (call_.empty()) {
      if (place_ == Place::kStack && !line.ends_with("stack unavailable")) builder_.lose(kUnreadableLines);
      return {};
    }
    line.remove_prefix(line.find_first_not_of(" \t"));
    ImportedFrame frame{.function = call_};
    frame.file = line.substr(0, std::min(line.find(" +0x"), line.find(" fp=0x")));
    frame.line = take_line_number(frame.file);
    WICK_CHECK(builder_.add_frame(frame));
    call_.clear();
    return {};
  }

  // Without a source line below it, it was the program's own output.
  void drop_call() {
    if (!call_.empty()) builder_.lose(kUnreadableLines);
    call_.clear();
  }

  Result<> end_goroutine() {
    drop_call();
    if (std::exchange(place_, Place::kBetween) == Place::kBetween) return {};
    return builder_.add_sample(std::array<int64_t, 1>{1});
  }

  ImportBuilder builder_;
  Place place_ = Place::kBetween;
  std::string call_;  // A function that waits for its source line.
};

}  // namespace

bool looks_like_go_dump(FirstLines lines) {
  return std::ranges::any_of(lines, [](std::string_view line) { return status_in(line).has_value(); });
}

std::unique_ptr<LineParser> go_dump_parser(size_t file_bytes) {
  return std::make_unique<GoDumpParser>(file_bytes);
}

}  // namespace wick
