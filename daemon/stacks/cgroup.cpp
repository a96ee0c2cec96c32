#include "daemon/stacks/cgroup.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <string_view>

namespace wick {
namespace {

constexpr std::string_view kHex = "0123456789abcdef";

bool is_container_id(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of(kHex) == std::string_view::npos;
}

// ID under cgroupfs; RUNTIME-ID or RUNTIME-ID.scope under systemd; and SLICE:RUNTIME:ID where the two are
// mixed. A conmon watches a container from outside.
std::string_view container_in(std::string_view name) {
  constexpr std::string_view kLxc = "lxc.payload.";
  if (name.starts_with(kLxc)) return name.substr(kLxc.size());
  if (name.ends_with(".scope")) name = name.substr(0, name.rfind('.'));
  const std::string_view id = name.substr(name.find_last_of("-:") + 1);
  return is_container_id(id) && name.find("conmon") == std::string_view::npos ? id : std::string_view();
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

// Whoever runs in a container can name the cgroups below it, and a path that was cut may have lost anything.
bool may_be_forged(const std::string& path) {
  std::string_view outer;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());
    const std::string_view id = container_in(name);
    if (!outer.empty() && ((!id.empty() && id != outer) || !pod_in(name).empty())) return true;
    if (!id.empty()) outer = id;
  }
  return !path.starts_with('/');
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

ContainerIds Cgroup::ids() const {
  static const RE2 delegated(R"(^/user\.slice/user-\d+\.slice/user@(\d+)\.service/)", RE2::Latin1);
  static const RE2 task(R"(^/([[:alnum:]][\w.-]{0,75}/[[:alnum:]][\w.-]{0,75})(?:/|$))", RE2::Latin1);
  ContainerIds ids;
  if (may_be_forged(path)) return ids;
  if (is_container_id(container)) ids.container = container;
  RE2::PartialMatch(path, delegated, &ids.user);
  if (ids.user == 0) ids.pod = pod;
  if (container.empty() && pod.empty() && path.find(".slice") == std::string::npos)
    RE2::PartialMatch(path, task, &ids.task);
  return ids;
}

}  // namespace wick
