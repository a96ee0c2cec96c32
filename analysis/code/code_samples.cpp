#include "analysis/code/code_samples.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "analysis/reports/function_search.h"
#include "base/text.h"
#include "profile/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

template <typename Id>
void keep_each_once(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

int64_t CodeWeight::callees() const {
  return static_cast<int64_t>(static_cast<uint64_t>(total) - static_cast<uint64_t>(self));
}

CodeWeight CodeSamples::weigh(std::span<const uint32_t> some_sites) const {
  CodeWeight weight;
  std::vector<uint32_t> stacks;
  for (const uint32_t id : some_sites) {
    for (const uint32_t stack : sites[id].stacks) {
      stacks.push_back(stack);
      if (sites[id].is_leaf) weight.self = saturating_add(weight.self, stack_weights[stack]);
    }
  }
  keep_each_once(stacks);
  for (const uint32_t stack : stacks) weight.total = saturating_add(weight.total, stack_weights[stack]);
  return weight;
}

// The sites of one profile's locations. Each location is looked at once.
class CodeSampler::ProfileSites {
 public:
  ProfileSites(CodeSampler& sampler, const Profile& profile)
      : sampler_(sampler), profile_(profile), places_(profile.locations.size()) {}

  // Nothing if the location cannot be in the function.
  std::optional<uint32_t> site_of(LocationId id, bool is_leaf, bool is_call, int64_t weight) {
    const Location& location = profile_.locations[id];
    Place& place = places_[id] ? *places_[id] : places_[id].emplace(describe(location));
    for (const uint32_t name : place.names)
      sampler_.known_[name].weight = saturating_add(sampler_.known_[name].weight, weight);
    std::optional<uint32_t>& site = place.sites[is_leaf][is_call];
    if (place.may_be_wanted && !site)
      site = sampler_.site_id(place.module, profile_, location, is_leaf, is_call);
    return site;
  }

 private:
  struct Place {
    uint32_t module = 0;
    std::vector<uint32_t> names;
    bool may_be_wanted = false;
    std::array<std::array<std::optional<uint32_t>, 2>, 2> sites;
  };

  Place describe(const Location& location) {
    Place place{sampler_.modules_.add(profile_, location)};
    if (sampler_.samples_.offset) {
      place.names = {sampler_.name_id(module_name(profile_, location))};
    } else if (!frames_of(profile_, location).empty()) {
      for (const Line& line : location.lines)
        place.names.push_back(sampler_.name_id(function_name(profile_, location, line)));
    }
    place.may_be_wanted = std::ranges::any_of(
        place.names, [this](uint32_t name) { return sampler_.known_[name].may_be_wanted; });
    return place;
  }

  CodeSampler& sampler_;
  const Profile& profile_;
  std::vector<std::optional<Place>> places_;
};

CodeSampler::CodeSampler(std::string metric, std::string wanted)
    : metric_(std::move(metric)), wanted_(std::move(wanted)) {
  // `top --by instruction` puts the function's name after the address.
  if (uint64_t offset = 0;
      RE2::FullMatch(wanted_, R"((.+?)\+0x([0-9a-fA-F]+)(?: .*)?)", &wanted_module_, RE2::Hex(&offset)))
    samples_.offset = offset;
}

// A name stands for a module where an address is wanted.
uint32_t CodeSampler::name_id(std::string_view name) {
  const uint32_t id = names_.id(name);
  if (id == known_.size()) {
    const std::array<KnownFunction, 1> alone = {{{name}}};
    known_.push_back({samples_.offset ? name == wanted_module_ : find_function(wanted_, alone).has_value()});
  }
  return id;
}

uint32_t CodeSampler::site_id(uint32_t module, const Profile& profile, const Location& location, bool is_leaf,
                              bool is_call) {
  CodeSite site{module, offset_of(profile, location), is_leaf, is_call, frames_of(profile, location)};
  // Some tools write no addresses, so the lines are part of the key.
  std::vector<uint64_t> key = {site.module, site.offset, is_leaf, is_call};
  for (const SourceFrame& frame : site.frames)
    key.insert(key.end(), {std::hash<std::string>()(frame.function + '\0' + frame.file), frame.line});
  const auto [known, is_new] = site_ids_.try_emplace(key, samples_.sites.size());
  if (is_new) samples_.sites.push_back(std::move(site));
  return known->second;
}

Result<> CodeSampler::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  samples_.summary.add(profile, weights);
  std::vector<int64_t> by_stack(profile.stacks.size());
  for (size_t i = 0; i < weights.size(); ++i)
    by_stack[profile.samples[i].stack] = saturating_add(by_stack[profile.samples[i].stack], weights[i]);

  ProfileSites places(*this, profile);
  int64_t& cpu_weight = cpu_weights_[profile.metadata.cpu_model];
  absl::flat_hash_map<StackId, std::vector<uint32_t>> sites_by_stack;
  for (StackId id = 0; id < by_stack.size(); ++id) {
    if (by_stack[id] == 0) continue;
    std::vector<uint32_t> sites;
    for (size_t depth = 0; depth < profile.stacks[id].size(); ++depth) {
      const bool is_call = depth != 0 || profile.fold_of(id).has_leaf;
      if (const auto site = places.site_of(profile.stacks[id][depth], depth == 0, is_call, by_stack[id]))
        sites.push_back(*site);
    }
    if (sites.empty()) continue;
    keep_each_once(sites);
    const auto [stack, is_new] = stack_ids_.try_emplace(sites, stack_ids_.size());
    if (is_new) {
      samples_.stack_weights.push_back(0);
      for (const uint32_t site : sites) samples_.sites[site].stacks.push_back(stack->second);
    }
    samples_.stack_weights[stack->second] =
        saturating_add(samples_.stack_weights[stack->second], by_stack[id]);
    cpu_weight = saturating_add(cpu_weight, by_stack[id]);
    sites_by_stack.emplace(id, std::move(sites));
  }

  SampleRunners runners(profile);
  for (const Sample& sample : profile.samples) {
    const auto sites = sites_by_stack.find(sample.stack);
    if (sites == sites_by_stack.end()) continue;
    for (const uint32_t site : sites->second) runners.add(sample, samples_.sites[site].runners);
  }
  return {};
}

Result<std::string> CodeSampler::full_name() const {
  if (samples_.offset && samples_.sites.empty()) {
    return fail(fmt::format("no selected sample is in the module {}", quote(wanted_module_)),
                "`wick top --by module --sort total` lists the modules");
  }
  if (samples_.offset) return fmt::format("{}+{:#x}", wanted_module_, *samples_.offset);
  std::vector<KnownFunction> functions(known_.size());
  for (size_t id = 0; id < known_.size(); ++id) functions[id] = {names_.names()[id], known_[id].weight};
  return find_function(wanted_, functions);
}

Result<CodeSamples> CodeSampler::finish() && {
  samples_.function = WICK_TRY(full_name());
  samples_.metric = metric_.name();
  samples_.unit = metric_.unit();
  samples_.modules = modules_.modules();
  samples_.cpu_model =
      std::ranges::max_element(cpu_weights_, {}, [](const auto& cpu) { return cpu.second; })->first;
  std::erase_if(samples_.sites, [this](const CodeSite& site) {
    return !samples_.offset &&
           std::ranges::count(site.frames, samples_.function, &SourceFrame::function) == 0;
  });
  return std::move(samples_);
}

}  // namespace wick
