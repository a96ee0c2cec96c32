#include "analysis/code/source_versions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kMaxLines = 1 << 20;

std::optional<SourceText> read_text(const FoundFile& file) {
  const Result<std::string> bytes = read_all(file.fd.get(), kMaxSourceBytes);
  if (!bytes) return std::nullopt;
  SourceText text{.found_at = file.place, .is_private = file.is_private};
  const absl::string_view content = absl::StripSuffix(absl::StripPrefix(*bytes, "\xef\xbb\xbf"), "\n");
  for (const absl::string_view line : absl::StrSplit(content, absl::MaxSplits('\n', kMaxLines)))
    text.lines.emplace_back(absl::StripSuffix(line, "\r"));
  return text;
}

std::optional<WallTime> linked_at(const SourceBuild& build) {
  return build.binary != nullptr ? build.binary->file().modified : std::nullopt;
}

WallTime built_by(const SourceBuild& build) {
  return std::min(build.runners.ran_by, linked_at(build).value_or(WallTime::max()));
}

// A macro may have made the name, so only its being elsewhere counts. A function may start at its decorator.
bool has_moved(const SourceFrame& function, const SourceText& text) {
  static const RE2 last_word(R"(([A-Za-z_]\w*)(?:<.*>|\[.*\])?$)");
  if (function.start_line > text.lines.size()) return true;
  std::string name;
  const std::string first(text.line(function.start_line));
  if (!RE2::PartialMatch(function.function, last_word, &name) || absl::StrContains(first, name) ||
      absl::StartsWith(absl::StripLeadingAsciiWhitespace(first), "@"))
    return false;
  const RE2 declared("\\b" + name + " ?\\(");
  return std::ranges::any_of(text.lines,
                             [&](const std::string& line) { return RE2::PartialMatch(line, declared); });
}

// Overloads start on different lines of one version, and only their symbols tell them apart.
bool start_apart(const SourceBuild& a, const SourceBuild& b, bool needs_symbol) {
  bool differs = false;
  for (const auto& [line, function] : a.starts) {
    if (b.starts.contains(line)) return false;
    for (const auto& [other_line, other] : b.starts)
      differs |= function.system_name == other.system_name && !(needs_symbol && other.system_name.empty());
  }
  return differs;
}

// A build that another has replaced may be of any age, unless both binaries tell theirs.
bool cannot_share(const SourceBuild& a, const SourceBuild& b) {
  return a.module != b.module &&
         (start_apart(a, b, true) || (a.module->path == b.module->path && !(linked_at(a) && linked_at(b))));
}

class Versions {
 public:
  Versions(const std::string& file, std::vector<SourceBuild*> builds, FileSearch& search)
      : file_(file), builds_(std::move(builds)), search_(search) {}

  // The newest build is the likeliest to be of the text at hand.
  std::vector<Error> choose() && {
    std::ranges::stable_sort(builds_, std::greater(), [](const SourceBuild* build) {
      return std::pair(build->binary != nullptr, built_by(*build));
    });
    for (SourceBuild* const build : builds_) choose(*build);
    return std::move(warnings_);
  }

 private:
  template <typename Test>
  [[nodiscard]] bool any_build(const Test& test) const {
    return std::ranges::any_of(builds_, [&](const SourceBuild* build) { return test(*build); });
  }

  // A checkout renews every time, so a newer file alone proves nothing. A program that was built of it does.
  [[nodiscard]] bool is_rebuilt_since(const SourceBuild& build, WallTime modified) const {
    return any_build([&](const SourceBuild& other) {
      struct stat status{};
      return (build.binary == nullptr || build.binary->file().place != other.module->path) &&
             other.module->path.starts_with('/') && ::stat(other.module->path.c_str(), &status) == 0 &&
             modified_time(status) >= modified;
    });
  }

  [[nodiscard]] bool fits(const SourceBuild& build, const FoundFile& file, const SourceText& text) const {
    const bool is_newer = file.origin == FileOrigin::kRecordedPath && file.modified > built_by(build);
    if (is_newer && is_rebuilt_since(build, *file.modified)) return false;
    if (any_build([&](const SourceBuild& other) {
          return other.text && other.text->found_at == file.place && cannot_share(build, other);
        }))
      return false;
    const bool is_in_doubt =
        is_newer || any_build([&](const SourceBuild& other) { return start_apart(build, other, false); });
    return !is_in_doubt || std::ranges::none_of(build.starts, [&](const auto& start) {
      return has_moved(start.second, text);
    });
  }

  void choose(SourceBuild& build) {
    std::optional<SourceText> text;
    std::string unfit;
    const Result<FoundFile> file = search_.find(
        sought_source(file_, authors_of_source(file_, *build.module, build.runners, build.binary)),
        [&](const FoundFile& candidate) {
          text = read_text(candidate);
          if (!text || fits(build, candidate, *text)) return text.has_value();
          if (unfit.empty()) unfit = candidate.place;
          return false;
        });
    if (file) {
      if (file->modified > build.runners.ran_by)
        warnings_.push_back({fmt::format("{} is newer than the profile, so its lines may have moved",
                                         printable(file->place))});
    } else if (is_withheld(file.error())) {
      text = {.why_not = "withheld"};
      warnings_.push_back(file.error());
    } else if (!unfit.empty()) {
      text = {.why_not = "changed"};
      const std::string& id = build.module->build_id;
      warnings_.push_back(
          {fmt::format(
               "{} is not known to be the version that ran{}, so those samples have line numbers only",
               printable(unfit),
               id.empty()
                   ? ""
                   : fmt::format(" in {} with build id {}", printable(build.module->name()), printable(id))),
           "give --source-path a directory with that version"});
    } else {
      text = {.why_not = "missing"};
      warnings_.push_back({fmt::format("the source {} is missing", printable(file_)),
                           "give --source-path the directory that holds it, or a parent of that"});
    }
    join(build, std::move(*text));
  }

  void join(SourceBuild& build, SourceText text) {
    auto version = std::ranges::find_if(versions_, [&](const std::shared_ptr<SourceText>& known) {
      if (known->found_at != text.found_at || known->why_not != text.why_not) return false;
      return !text.found_at.empty() || !any_build([&](const SourceBuild& other) {
        return other.text == known &&
               (text.why_not == "changed" || cannot_share(build, other) || start_apart(build, other, false));
      });
    });
    if (version == versions_.end()) {
      text.version = versions_.size();
      version = versions_.insert(version, std::make_shared<SourceText>(std::move(text)));
    }
    (*version)->builds.push_back({build.module->path, build.module->build_id, build.script_line});
    build.text = *version;
  }

  const std::string& file_;
  std::vector<SourceBuild*> builds_;
  FileSearch& search_;
  std::vector<std::shared_ptr<SourceText>> versions_;
  std::vector<Error> warnings_;
};

}  // namespace

std::vector<Error> choose_versions(const std::string& file, std::vector<SourceBuild*> builds,
                                   FileSearch& search) {
  return Versions(file, std::move(builds), search).choose();
}

}  // namespace wick
