#include "daemon/containers/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "daemon/containers/formats.h"
#include "daemon/containers/node_files.h"

namespace wick {
namespace {

using Folders = std::vector<std::string>;

constexpr std::string_view kTasks = "io.containerd.runtime.v2.task";
constexpr size_t kMostSubfolders = 64;  // containerd's namespaces, or a storage's drivers.

// A directory that a configuration names comes before the usual ones.
Folders with_configured(const std::string& configured, Folders usual) {
  if (configured.starts_with('/') && std::ranges::count(usual, configured) == 0)
    usual.insert(usual.begin(), configured);
  return usual;
}

class NameSearch {
 public:
  NameSearch(NodeFiles& files, std::span<WantedNames> wanted) : files_(files) {
    for (WantedNames& one : wanted) missing_.push_back(&one);
    drop_named();
  }

  void search_node() {
    search_containerd();
    search_logs("/var/log/containers", parse_container_log_name, &ContainerIds::container);
    search_logs("/var/log/pods", parse_pod_log_name, &ContainerIds::pod);
    search_docker("/etc/docker/daemon.json", {"/var/lib/docker", "/var/snap/docker/common/var-lib-docker"});
    search_storage("/etc/containers/storage.conf", "/run/containers/storage", "/var/lib/containers/storage");
  }

  void search_home(const NodeAccount& account) {
    const std::string& home = account.home;
    search_storage(home + "/.config/containers/storage.conf",
                   fmt::format("/run/user/{}/containers", account.user.uid),
                   home + "/.local/share/containers/storage");
    search_docker(home + "/.config/docker/daemon.json", {home + "/.local/share/docker"});
  }

 private:
  using ById = std::multimap<std::string_view, WantedNames*>;

  void drop_named() {
    std::erase_if(missing_, [](const WantedNames* one) { return one->names.has_all_for(one->ids); });
  }

  [[nodiscard]] ById missing_by(std::string ContainerIds::* id) const {
    ById all;
    for (WantedNames* const one : missing_) {
      if (!(one->ids.*id).empty()) all.emplace(one->ids.*id, one);
    }
    return all;
  }

  static void note(WantedNames& wanted, const Error& error) {
    if (error.code != ENOENT && !wanted.problem) wanted.problem = error;
  }

  static void add(WantedNames& wanted, const Result<ContainerNames>& names) {
    if (!names) return note(wanted, names.error());
    wanted.names.add(wanted.ids.pod.empty() ? ContainerNames{names->container} : *names);
  }

  // For a file that concerns all containers: its value, or an empty one.
  template <typename T>
  T or_empty(Result<T> result) {
    if (result) return std::move(*result);
    for (WantedNames* const one : missing_) note(*one, result.error());
    return T();
  }

  template <typename Parse>
  auto parsed(const NodePath& path, const Parse& parse) -> decltype(parse(std::string_view())) {
    auto result = parse(WICK_TRY(files_.read(path)));
    if (!result)
      return fail(fmt::format("cannot use {}: {}", printable(path.text()), result.error().message));
    return result;
  }

  std::string toml_field(const std::string& file, std::string_view table, std::string_view key) {
    return parse_toml_field(or_empty(files_.read({file})), table, key);
  }

  Folders subfolders(const NodePath& path, std::string_view suffix = {}) {
    Folders names;
    for (const std::string_view name : or_empty(files_.list(path))) {
      if (name.ends_with(suffix)) names.emplace_back(name);
    }
    if (names.size() <= kMostSubfolders) return names;
    or_empty<Folders>(
        fail(fmt::format("only {} directories in {} are searched", kMostSubfolders, printable(path.text()))));
    names.resize(kMostSubfolders);
    return names;
  }

  void search_containerd() {
    if (missing_.empty()) return;
    for (const std::string& state :
         with_configured(toml_field("/etc/containerd/config.toml", "", "state"),
                         {"/run/containerd", "/run/k3s/containerd", "/run/k0s/containerd"})) {
      for (const std::string& space : subfolders({state, std::string(kTasks)})) {
        for (WantedNames* const one : missing_) search_task(*one, state, space);
        drop_named();
      }
      if (missing_.empty()) return;
    }
  }

  void search_task(WantedNames& wanted, const std::string& state, const std::string& space) {
    const ContainerIds& ids = wanted.ids;
    const std::string id =
        ids.task.starts_with(space + "/") ? ids.task.substr(space.size() + 1) : ids.container;
    if (id.empty()) return;
    const Result<ContainerNames> names =
        parsed({state, fmt::format("{}/{}/{}/config.json", kTasks, space, id)}, parse_bundle);
    add(wanted, names);
    if (names && !ids.task.empty()) add(wanted, parse_runtime_name(id, {}));
  }

  // Only the entries' names are read.
  void search_logs(const std::string& folder, std::optional<NamedId> (*parse)(std::string_view),
                   std::string ContainerIds::* id) {
    ById wanted = missing_by(id);
    std::erase_if(wanted, [](const auto& one) { return one.second->ids.pod.empty(); });
    if (wanted.empty()) return;
    for (const std::string_view name : or_empty(files_.list({folder}))) {
      const std::optional<NamedId> entry = parse(name);
      if (!entry) continue;
      for (auto [one, end] = wanted.equal_range(entry->id); one != end; ++one)
        add(*one->second, entry->names);
    }
    drop_named();
  }

  void search_docker(const std::string& config, Folders usual) {
    const ById wanted = missing_by(&ContainerIds::container);
    if (wanted.empty()) return;
    const std::string configured =
        or_empty(parsed({config}, [](std::string_view json) { return parse_json_field(json, "data-root"); }));
    for (const std::string& data : with_configured(configured, std::move(usual))) {
      for (const auto& [id, one] : wanted) {
        if (one->names.has_all_for(one->ids)) continue;
        const auto parse = [&pod = one->ids.pod](std::string_view json) -> Result<ContainerNames> {
          return parse_runtime_name(WICK_TRY(parse_json_field(json, "Name")), pod);
        };
        add(*one, parsed({data, fmt::format("containers/{}/config.v2.json", id)}, parse));
      }
    }
    drop_named();
  }

  // Podman's and CRI-O's.
  void search_storage(const std::string& config, const std::string& run, const std::string& data) {
    for (const auto& [key, usual] : {std::pair("runroot", run), std::pair("graphroot", data)}) {
      if (missing_by(&ContainerIds::container).empty()) return;
      for (const std::string& storage : with_configured(toml_field(config, "storage", key), {usual})) {
        for (const std::string& driver : subfolders({storage}, "-containers")) search_driver(storage, driver);
      }
    }
  }

  void search_driver(const std::string& storage, const std::string& driver) {
    for (const auto& [id, one] : missing_by(&ContainerIds::container)) {
      if (!one->ids.pod.empty())
        add(*one, parsed({storage, fmt::format("{}/{}/userdata/config.json", driver, id)}, parse_bundle));
    }
    // The second has those of `podman run --rm`.
    for (const char* const list : {"containers.json", "volatile-containers.json"}) {
      drop_named();
      const ById wanted = missing_by(&ContainerIds::container);
      if (wanted.empty()) return;
      const auto take = [&wanted](std::string_view id, std::string_view name) {
        for (auto [one, end] = wanted.equal_range(id); one != end; ++one)
          add(*one->second, parse_runtime_name(name, one->second->ids.pod));
      };
      const Result<> read = parsed({storage, driver + "/" + list}, [&take](std::string_view json) {
        return parse_container_list(json, take);
      });
      if (read) continue;
      for (const auto& [id, one] : wanted) note(*one, read.error());
    }
    drop_named();
  }

  NodeFiles& files_;
  std::vector<WantedNames*> missing_;
};

Result<NodeAccount> account_of(const std::string& root, uid_t uid) {
  NodeFiles files(root);
  std::optional<NodeAccount> account = parse_passwd(WICK_TRY(files.read({"/etc/passwd"})), uid);
  if (!account) return fail(fmt::format("/etc/passwd has no home directory for user {}", uid));
  return std::move(*account);
}

}  // namespace

void search_names(const std::string& root, std::span<WantedNames> wanted) {
  if (wanted.empty()) return;
  if (wanted[0].ids.user == 0) {
    NodeFiles files(root);
    NameSearch(files, wanted).search_node();
  } else if (const Result<NodeAccount> account = account_of(root, wanted[0].ids.user)) {
    NodeFiles files(root, account->user);
    NameSearch(files, wanted).search_home(*account);
  } else {
    for (WantedNames& one : wanted) one.problem = one.problem.value_or(account.error());
  }
}

}  // namespace wick
