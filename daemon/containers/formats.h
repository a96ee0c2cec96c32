// The names in the files of the kubelet and of container runtimes. All of it is untrusted text, and nothing
// but a name that passes is_plain_name() comes out as one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "daemon/containers/names.h"
#include "daemon/containers/node_files.h"

namespace wick {

// What Kubernetes and all the runtimes allow: a letter or digit, then those and "_.-", up to 253 in all.
bool is_plain_name(std::string_view text);

struct NamedId {
  std::string_view id;
  ContainerNames names;
};

// POD_NAMESPACE_CONTAINER-ID.log, in /var/log/containers.
std::optional<NamedId> parse_container_log_name(std::string_view name);

// NAMESPACE_POD_UID, in /var/log/pods.
std::optional<NamedId> parse_pod_log_name(std::string_view name);

// A runtime's own name for a container, which in a pod is k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT.
Result<ContainerNames> parse_runtime_name(std::string_view name, std::string_view pod_uid);

// An OCI bundle's config.json, with the annotations of containerd, CRI-O or nerdctl if it has any.
Result<ContainerNames> parse_bundle(std::string_view json);

// A string in the outermost object, such as "Name" in Docker's config.v2.json. Empty if there is none.
Result<std::string> parse_json_field(std::string_view json, std::string_view key);

// The containers.json of Podman and CRI-O. `take` gets each id with its first name, as it is written.
Result<> parse_container_list(std::string_view json,
                              const std::function<void(std::string_view id, std::string_view name)>& take);

// The value of `key = "VALUE"` in this table, where "" is the top. Empty if there is none.
std::string parse_toml_field(std::string_view toml, std::string_view table, std::string_view key);

struct NodeAccount {
  NodeUser user;
  std::string home;
};

std::optional<NodeAccount> parse_passwd(std::string_view passwd, uid_t uid);

}  // namespace wick
