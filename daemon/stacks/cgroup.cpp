#include "daemon/stacks/cgroup.h"

#include <algorithm>
#include <ranges>
#include <string_view>

namespace wick {
namespace {

constexpr std::string_view kHex = "0123456789abcdef";

// ID under cgroupfs; RUNTIME-ID or RUNTIME-ID.scope under systemd; and SLICE:RUNTIME:ID where the two are
// mixed. A conmon watches a container from outside.
std::string_view container_in(std::string_view name) {
  constexpr std::string_view kLxc = "lxc.payload.";
  constexpr size_t kIdSize = 64;
  if (name.starts_with(kLxc)) return name.substr(kLxc.size());
  if (name.ends_with(".scope")) name = name.substr(0, name.rfind('.'));
  const std::string_view id = name.substr(name.find_last_of("-:") + 1);
  const bool is_id = id.size() == kIdSize && id.find_first_not_of(kHex) == std::string_view::npos;
  return is_id && name.find("conmon") == std::string_view::npos ? id : std::string_view();
}

// podUID, or kubepods-CLASS-podUID.slice with _ for -. A static pod's UID has no dashes.
std::string pod_in(std::string_view name) {
  const size_t prefix = name.starts_with("pod") ? 0 : name.find("-pod");
  if (prefix == std::string_view::npos) return {};
  name.remove_prefix(name.find("pod", prefix) + 3);
  std::string uid(name.substr(0, name.find('.')));
  std::ranges::replace(uid, '_', '-');
  const auto digits =
      std::ranges::count_if(uid, [](char c) { return kHex.find(c) != std::string_view::npos; });
  return digits == 32 && uid.size() - digits == static_cast<size_t>(std::ranges::count(uid, '-')) ? uid : "";
}

}  // namespace

Cgroup Cgroup::at(std::string path) {
  Cgroup cgroup;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());
    if (name.ends_with(".service") || name.ends_with(".scope")) cgroup.unit = name;
    if (const std::string_view id = container_in(name); !id.empty()) cgroup.container = id;
    if (std::string uid = pod_in(name); !uid.empty()) cgroup.pod = std::move(uid);
  }
  cgroup.path = path.empty() ? "/" : std::move(path);
  return cgroup;
}

}  // namespace wick
