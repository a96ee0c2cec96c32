#include "analysis/query/workloads.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

// Docker and Podman call a container without a name ADJECTIVE_SURNAME.
bool is_made_up(const std::string& name) {
  static const RE2 made_up(
      "(?:admiring|adoring|affectionate|agitated|amazing|angry|awesome|beautiful|blissful|bold|boring|brave|"
      "busy|charming|clever|compassionate|competent|condescending|confident|cool|cranky|crazy|dazzling|"
      "determined|distracted|dreamy|eager|ecstatic|elastic|elated|elegant|eloquent|epic|exciting|fervent|"
      "festive|flamboyant|focused|friendly|frosty|funny|gallant|gifted|goofy|gracious|great|happy|hardcore|"
      "heuristic|hopeful|hungry|infallible|inspiring|intelligent|interesting|jolly|jovial|keen|kind|laughing|"
      "loving|lucid|magical|modest|musing|mystifying|naughty|nervous|nice|nifty|nostalgic|objective|"
      "optimistic|peaceful|pedantic|pensive|practical|priceless|quirky|quizzical|recursing|relaxed|reverent|"
      "romantic|sad|serene|sharp|silly|sleepy|stoic|strange|stupefied|suspicious|sweet|tender|thirsty|"
      "trusting|unruffled|upbeat|vibrant|vigilant|vigorous|wizardly|wonderful|xenodochial|youthful|zealous|"
      "zen)_[a-z]+\\d?");
  return RE2::FullMatch(name, made_up);
}

std::string without_node(const std::string& pod_name, std::string_view host) {
  // The node's name may have a domain that the host's lacks, or the other way round.
  const std::string suffix = "-" + absl::AsciiStrToLower(std::string(host.substr(0, host.find('.')))) + ".";
  const size_t start = (pod_name + ".").rfind(suffix);
  return start == 0 ? pod_name : pod_name.substr(0, start);
}

// A UUID or hex digits, as Nomad, Spark and `docker compose run` add, or Swarm's slot and task.
std::string without_ids(std::string name) {
  static const RE2 id(R"((?:^|[-_.])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,})([-_.]|$))"
                      R"(|(?:^|\.\w+\.)[0-9a-z]{25}$)");
  while (RE2::Replace(&name, id, "\\1")) continue;
  return name.erase(0, name.find_first_not_of("-_."));
}

// Kubernetes makes its five random characters, and a ReplicaSet's hash, of letters that spell no words.
std::string controller_of(const std::string& pod_name) {
  constexpr size_t kLongestName = 63;  // The rest is cut to leave room for the five.
  static const RE2 cut(R"((.+?)(?:-(?:[4-9bcdf]{0,10}|\d+)-?)?[b-df-hj-np-tv-xz24-9]{5})");
  // A Deployment's hash, or a CronJob's minute and an indexed Job's index.
  static const RE2 generated(R"((.+?)(?:-[4-9bcdf]{6,10}|-\d{8}(?:-\d+)?)?-[b-df-hj-np-tv-xz24-9]{5})");
  static const RE2 numbered(R"((.+)-\d+)");  // A StatefulSet's.
  std::string controller;
  const bool has_suffix =
      RE2::FullMatch(pod_name, pod_name.size() == kLongestName ? cut : generated, &controller) ||
      RE2::FullMatch(pod_name, numbered, &controller);
  return has_suffix ? controller : pod_name;
}

}  // namespace

ContainerLabels ContainerLabels::of(const Profile& profile, LabelSetId labels) {
  const auto text = [&](std::string_view key) { return label_text(profile, labels, key); };
  ContainerLabels found{.container = text(kLabels.container), .pod = text(kLabels.pod)};
  if (!found.container.empty()) found.container_name = text(kLabels.container_name);
  if (!found.pod.empty()) found.pod_name = text(kLabels.pod_name);
  if (!found.pod_name.empty()) found.pod_namespace = text(kLabels.pod_namespace);
  return found;
}

std::string ContainerLabels::text() const {
  if (pod_name.empty()) return container_name;
  return pod_namespace + "/" + pod_name + (container_name.empty() ? "" : "/" + container_name);
}

std::string ContainerLabels::lasting_container_name() const {
  if (!pod.empty()) return container_name;
  // nerdctl's own is IMAGE-ID, with five digits of the id.
  if (is_made_up(container_name) || container_name.ends_with("-" + container.substr(0, 5))) return {};
  return without_ids(container_name);
}

std::string ContainerLabels::workload(std::string_view host) const {
  if (pod_name.empty()) return lasting_container_name();
  const bool is_static = pod.find('-') == std::string::npos;
  const std::string name = is_static ? without_node(pod_name, host) : without_ids(controller_of(pod_name));
  return name.empty() ? pod_namespace : pod_namespace + "/" + name;
}

}  // namespace wick
