#include "analysis/reports/compared_names.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <map>
#include <set>

#include "base/for_re2.h"

namespace wick {
namespace {

// Each name after its lines and columns.
using InLineOrder = std::set<std::pair<std::vector<uint32_t>, std::string_view>>;

// The lambdas that `other` lacks, by what is left of their names without the places.
std::map<std::string, InLineOrder> lambdas_only_in(const NameTable& side, const NameTable& other) {
  static const RE2 place(R"(\{lambda at (\d{1,9})(?::(\d{1,9}))?\})");
  const absl::flat_hash_set<std::string_view> others(other.names().begin(), other.names().end());
  std::map<std::string, InLineOrder> lambdas;
  for (const std::string& name : side.names()) {
    std::string bare = name;
    if (others.contains(name) || RE2::GlobalReplace(&bare, place, "{lambda}") == 0) continue;
    std::vector<uint32_t> numbers;
    re2::StringPiece rest(name);
    uint32_t line = 0;
    for (std::string digits; RE2::FindAndConsume(&rest, place, &line, &digits);) {
      uint32_t column = 0;
      numbers.insert(numbers.end(), {line, absl::SimpleAtoi(digits, &column) ? column : 0});
    }
    lambdas[bare].emplace(std::move(numbers), name);
  }
  return lambdas;
}

}  // namespace

// web/ui/offline/compared_names.ts has the same.
Renames moved_lambdas(const NameTable& base, const NameTable& now) {
  Renames renames;
  std::map<std::string, InLineOrder> appeared = lambdas_only_in(now, base);
  for (const auto& [bare, before] : lambdas_only_in(base, now)) {
    const InLineOrder& after = appeared[bare];
    if (before.size() != after.size()) continue;
    for (auto from = before.begin(), to = after.begin(); from != before.end(); ++from, ++to)
      renames.emplace(from->second, to->second);
  }
  return renames;
}

// web/ui/offline/compared_names.ts has the same.
std::string_view compared_function(std::string_view name) {
  static const RE2 address(R"((\[(?:anon|jit|unknown)\])\+0x[0-9a-f]+)");
  re2::StringPiece module;
  return name.starts_with('[') && RE2::FullMatch(for_re2(name), address, &module)
             ? name.substr(0, module.size())
             : name;
}

std::span<const uint32_t> ComparedNames::by_exact_id() {
  while (ids_.size() < exact_.names().size()) {
    // An instruction's name goes on after the address.
    const std::string_view name = exact_.names()[ids_.size()];
    const std::string_view first = name.substr(0, name.find(' '));
    ids_.push_back(table_.id(std::string(compared_function(first)).append(name.substr(first.size()))));
  }
  return ids_;
}

}  // namespace wick
