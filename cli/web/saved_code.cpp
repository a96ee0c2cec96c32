#include "cli/web/saved_code.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "analysis/names.h"
#include "analysis/top.h"
#include "base/text.h"
#include "cli/annotate_json.h"
#include "cli/output.h"
#include "cli/web/contents.h"

namespace wick {
namespace {

using nlohmann::json;

// The kernel's code is seldom at hand, and would fill the list.
Result<std::vector<std::string>> choose_functions(const Profile& profile, const std::string& metric,
                                                  size_t count) {
  std::set<std::string> taken{std::string(no_stack_name)};
  for (const Location& location : profile.locations) {
    if (!is_in_kernel(profile, location)) continue;
    taken.insert(address_name(profile, location));
    for (const Line& line : location.lines) taken.insert(function_name(profile, location, line));
  }
  Top shown(metric, "function");
  Top blocked("blocked", "function");
  WICK_CHECK(shown.add(profile));
  WICK_CHECK(blocked.add(profile));
  std::vector<TopTable> tables;
  for (const Result<TopTable>& table :
       {shown.table(TopOrder::self, 0), shown.table(TopOrder::total, 0), blocked.table(TopOrder::total, 0)}) {
    if (table) tables.push_back(*table);
  }
  std::vector<std::string> names;
  std::vector<size_t> next(tables.size());
  for (size_t before = SIZE_MAX; std::exchange(before, names.size()) != names.size();) {
    for (size_t i = 0; i < tables.size() && names.size() < count; ++i) {
      const std::vector<TopRow>& rows = tables[i].rows;
      while (next[i] < rows.size() && !taken.insert(rows[next[i]].name).second) ++next[i];
      if (next[i] < rows.size()) names.push_back(rows[next[i]].name);
    }
  }
  return names;
}

// So that every sampled place is found, whatever metric the page shows later, while the advice follows this
// one.
Result<> weigh_every_sample(Profile& profile, const std::string& metric) {
  std::vector<int64_t> weights = WICK_TRY(Metric(metric).weigh(profile));
  for (int64_t& weight : weights) weight = std::clamp<int64_t>(weight, 0, INT64_MAX >> 24) * 1024 + 1;
  profile.columns = {{metric, "count"}};
  profile.values = std::move(weights);
  return {};
}

json sampled_places(const Annotation& annotation) {
  json places = json::array();
  for (size_t copy = 0; copy < annotation.copies.size(); ++copy) {
    const std::optional<CodeListing>& listing = annotation.copies[copy].listing;
    for (size_t i = 0; listing && i < listing->notes.size(); ++i) {
      for (const auto& [offset, is_leaf] : listing->notes[i].sampled_at) {
        places.push_back({{"copy", copy},
                          {"offset", fmt::format("{:x}", offset)},
                          {"is_leaf", is_leaf},
                          {"address", listing->graph.code[i].address}});
      }
    }
  }
  return places;
}

}  // namespace

Result<json> annotate_heaviest(Profile profile, const std::string& metric, size_t count, FileSearch& search) {
  const std::vector<std::string> names = WICK_TRY(choose_functions(profile, metric, count));
  WICK_CHECK(weigh_every_sample(profile, metric));
  json all = json::array();
  std::set<std::string> sources;
  for (const std::string& name : names) {
    CodeSampler sampler(metric, name);
    WICK_CHECK(sampler.add(profile));
    const Result<Annotation> annotation =
        std::move(sampler).finish().and_then([&search](CodeSamples samples) {
          return annotate(std::move(samples), search, {.listings = viewer_listings});
        });
    json& fields = all.emplace_back(json{{"name", name}});
    if (!annotation) {
      fields["error"] = one_line(annotation.error());
      continue;
    }
    add_annotation(*annotation, fields);
    fields["sampled_at"] = sampled_places(*annotation);
    for (const AnnotatedSource& source : annotation->sources)
      sources.insert(annotation->texts.at(source.file).found_at);
  }
  for (const std::string& path : sources) {
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && (status.st_mode & S_IROTH) == 0)
      print_error({printable(path) + " is private, and lines of it are in the report",
                   "--annotate 0 leaves them out"});
  }
  return all;
}

}  // namespace wick
