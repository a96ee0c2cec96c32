#include "analysis/reports/function_search.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/short_names.h"
#include "base/spelling.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kMostSuggestions = 8;
constexpr size_t kLongestCompared = 256;  // An edit distance costs the product of two lengths.

struct Candidate {
  size_t distance = 0;
  KnownFunction function;
};

// Without what stands in brackets, or the " const" after it: "a::B<int>::f(int) const" is "a::B::f".
std::string bare_name(std::string_view name) {
  std::string bare;
  size_t depth = 0;
  for (const char c : name) {
    if (c == '(' || c == '<' || c == '[') {
      ++depth;
    } else if (depth == 0) {
      bare += c;
    } else if (c == ')' || c == '>' || c == ']') {
      --depth;
    }
  }
  bare.erase(bare.find_last_not_of(' ') + 1);
  if (bare.ends_with(" const")) bare.erase(bare.rfind(' '));
  return bare;
}

constexpr std::string_view kSeparators = ":./ ";

bool ends_with_parts(std::string_view name, std::string_view parts) {
  if (parts.empty() || !name.ends_with(parts)) return false;
  name.remove_suffix(parts.size());
  return name.empty() || kSeparators.find(name.back()) != std::string_view::npos;
}

// As a report may have shown it.
bool is_shortened_to(std::string_view name, std::string_view wanted) {
  if (wanted.find("…") == std::string_view::npos && !name.starts_with('<')) return false;
  const std::vector<std::string> forms = shorter_names(name);
  return std::ranges::find(forms, wanted) != forms.end();
}

// A name that contains `wanted` is as near as one with a single slip. Both are in lower case.
std::optional<size_t> distance_to(const std::string& wanted, const std::string& name) {
  const std::string bare = bare_name(name);
  const std::string_view last_part = std::string_view(bare).substr(bare.find_last_of(kSeparators) + 1);
  const size_t allowed = 1 + wanted.size() / 4;
  size_t distance = name.find(wanted) != std::string::npos ? 1 : allowed + 1;
  for (const std::string_view form : {std::string_view(bare), last_part}) {
    const auto [shorter, longer] = std::minmax({form.size(), wanted.size()});
    if (longer - shorter <= allowed && longer <= kLongestCompared)
      distance = std::min(distance, edit_distance(wanted, form));
  }
  return distance <= allowed ? std::optional(distance) : std::nullopt;
}

void rank(std::vector<Candidate>& candidates) {
  const auto name = [](const Candidate& candidate) { return candidate.function.name; };
  std::ranges::sort(candidates, {}, name);
  candidates.erase(std::ranges::unique(candidates, {}, name).begin(), candidates.end());
  std::ranges::stable_sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.distance != b.distance ? a.distance < b.distance : a.function.weight > b.function.weight;
  });
}

std::string listed(std::span<const Candidate> candidates) {
  std::string text;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), kMostSuggestions)))
    text += "\n    " + printable(candidate.function.name);
  if (candidates.size() > kMostSuggestions)
    text += fmt::format("\n    and {} more", candidates.size() - kMostSuggestions);
  return text;
}

}  // namespace

Result<std::string> find_function(std::string_view wanted, std::span<const KnownFunction> known) {
  if (std::ranges::find(known, wanted, &KnownFunction::name) != known.end()) return std::string(wanted);

  std::vector<Candidate> candidates;
  for (const KnownFunction& function : known) {
    if (ends_with_parts(function.name, wanted) || ends_with_parts(bare_name(function.name), wanted) ||
        is_shortened_to(function.name, wanted)) {
      candidates.push_back({0, function});
    }
  }
  rank(candidates);
  if (candidates.size() == 1) return std::string(candidates[0].function.name);
  if (!candidates.empty()) {
    return fail(fmt::format("{} functions are called {}", candidates.size(), quote(wanted)),
                "give one in full:" + listed(candidates));
  }

  const std::string lower = absl::AsciiStrToLower(std::string(wanted));
  for (const KnownFunction& function : known) {
    if (const auto distance = distance_to(lower, absl::AsciiStrToLower(std::string(function.name))))
      candidates.push_back({*distance, function});
  }
  rank(candidates);
  return fail(fmt::format("no selected sample has the function {}", quote(wanted)),
              candidates.empty() ? "`wick top --sort total -n 0` lists the functions"
                                 : "did you mean:" + listed(candidates));
}

}  // namespace wick
