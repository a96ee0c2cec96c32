#include "daemon/containers/formats.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "daemon/containers/json_strings.h"

#include "base/for_re2.h"

namespace wick {
namespace {

// As the kubelet calls the container that holds a pod's namespaces.
constexpr std::string_view kSandboxName = "POD";

// Removes it from `text`, with its delimiter.
std::string_view take_until(std::string_view& text, char delimiter) {
  const std::string_view first = text.substr(0, text.find(delimiter));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

template <size_t Count>
std::optional<std::array<std::string_view, Count>> fields_of(std::string_view text, char delimiter) {
  if (std::ranges::count(text, delimiter) != Count - 1) return std::nullopt;
  std::array<std::string_view, Count> fields;
  for (std::string_view& field : fields) field = take_until(text, delimiter);
  return fields;
}

Result<ContainerNames> checked(std::string_view container, std::string_view pod = {},
                               std::string_view pod_namespace = {}) {
  for (const std::string_view name : {container, pod, pod_namespace}) {
    if (!name.empty() && !is_plain_name(name)) return fail("it has a name that no runtime allows");
  }
  if (pod.empty() || pod_namespace.empty()) return ContainerNames{std::string(container)};
  return ContainerNames{std::string(container), std::string(pod), std::string(pod_namespace)};
}

std::optional<NamedId> named(std::string_view id, Result<ContainerNames> names) {
  return names ? std::optional<NamedId>({id, std::move(*names)}) : std::nullopt;
}

std::optional<uint32_t> number_in(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

bool is_plain_name(std::string_view text) {
  static const RE2 plain(R"([[:alnum:]][\w.-]*)");
  return text.size() <= 253 && RE2::FullMatch(for_re2(text), plain);
}

std::optional<NamedId> parse_container_log_name(std::string_view name) {
  const size_t dash = name.rfind('-');
  const auto fields = fields_of<3>(name.substr(0, dash), '_');
  if (dash == std::string_view::npos || !fields || !name.ends_with(".log")) return std::nullopt;
  const auto [pod, pod_namespace, container] = *fields;
  return named(name.substr(dash + 1, name.rfind('.') - dash - 1), checked(container, pod, pod_namespace));
}

std::optional<NamedId> parse_pod_log_name(std::string_view name) {
  const auto fields = fields_of<3>(name, '_');
  if (!fields) return std::nullopt;
  const auto [pod_namespace, pod, uid] = *fields;
  return named(uid, checked({}, pod, pod_namespace));
}

Result<ContainerNames> parse_runtime_name(std::string_view name, std::string_view pod_uid) {
  if (name.starts_with('/')) name.remove_prefix(1);  // Docker's.
  if (pod_uid.empty() || !name.starts_with("k8s_")) return checked(name);
  if (const auto fields = fields_of<6>(name, '_'); fields && (*fields)[4] == pod_uid)
    return checked((*fields)[1], (*fields)[2], (*fields)[3]);
  return ContainerNames();
}

Result<ContainerNames> parse_bundle(std::string_view json) {
  ContainerNames found;
  WICK_CHECK(for_each_string(json, [&](JsonPath path, std::string_view text) {
    if (path.size() != 2 || path[0] != "annotations") return;
    const std::string& key = path[1];
    if (key == "io.kubernetes.cri.container-name" || key == "io.kubernetes.container.name" ||
        key == "nerdctl/name") {
      found.container = text;
    } else if (key == "io.kubernetes.cri.container-type" && text == "sandbox") {
      found.container = kSandboxName;
    } else if (key == "io.kubernetes.cri.sandbox-name" || key == "io.kubernetes.pod.name") {
      found.pod = text;
    } else if (key == "io.kubernetes.cri.sandbox-namespace" || key == "io.kubernetes.pod.namespace") {
      found.pod_namespace = text;
    }
  }));
  return checked(found.container, found.pod, found.pod_namespace);
}

Result<std::string> parse_json_field(std::string_view json, std::string_view key) {
  std::string found;
  WICK_CHECK(for_each_string(json, [&](JsonPath path, std::string_view text) {
    if (path.size() == 1 && path[0] == key) found = text;
  }));
  return found;
}

Result<> parse_container_list(std::string_view json,
                              const std::function<void(std::string_view id, std::string_view name)>& take) {
  std::string element;
  std::string id;
  std::string name;
  return for_each_string(json, [&](JsonPath path, std::string_view text) {
    const bool is_id = path.size() == 2 && path[1] == "id";
    if (!is_id && (path.size() != 3 || path[1] != "names" || path[2] != "0")) return;
    if (path[0] != element) {
      element = path[0];
      id = name = "";
    }
    (is_id ? id : name) = text;
    if (!id.empty() && !name.empty()) take(std::exchange(id, {}), std::exchange(name, {}));
  });
}

std::string parse_toml_field(std::string_view toml, std::string_view table, std::string_view key) {
  static const RE2 header(R"(\s*\[+([^\]]*)\].*)");
  static const RE2 field(R"(\s*(\w+)\s*=\s*["']([^"']*)["'].*)");
  std::string current;
  std::string name;
  std::string value;
  while (!toml.empty()) {
    const std::string_view line = take_until(toml, '\n');
    if (line.empty() || line.starts_with('#') || RE2::FullMatch(for_re2(line), header, &current)) continue;
    if (current == table && RE2::FullMatch(for_re2(line), field, &name, &value) && name == key) return value;
  }
  return {};
}

std::optional<NodeAccount> parse_passwd(std::string_view passwd, uid_t uid) {
  while (!passwd.empty()) {
    const auto fields = fields_of<7>(take_until(passwd, '\n'), ':');
    if (!fields || number_in((*fields)[2]) != uid) continue;
    const std::optional<gid_t> gid = number_in((*fields)[3]);
    // setresgid takes -1 to mean no change.
    if (gid && *gid != static_cast<gid_t>(-1)) return NodeAccount{{uid, *gid}, std::string((*fields)[5])};
  }
  return std::nullopt;
}

}  // namespace wick
